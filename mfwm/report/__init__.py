"""The reviewer's report."""
