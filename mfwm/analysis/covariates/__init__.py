"""How behaviour differs with what is known about the participants."""
