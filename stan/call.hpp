// What Stan (rule.hpp) and Python (mfwm/models/learning/density.py) give a rule's compiled library.
// Matrices are (units, parameters), column after column. Positions count from 0. An unwanted output is null.
#pragma once

namespace mfwm {

constexpr int MOST_PIECES = 8;  // of one unit

struct Call {
  int units, sequences, betas;
  // Units are handled in blocks, one to a lane. A piece's position is its round × lanes + its unit's lane,
  // where the rounds count on from block to block.
  const int* unit;    // in each lane of each block
  const int* count;   // of each block's pieces
  const int* pieces;  // single-precision numbers, as integers with the same bits
  const int* piece;   // at whose point each sequence is played. The longest come first.
  const int* length;  // of each sequence
  const int* trials;
  const double *centre, *spread, *a, *b, *z;            // the population, and the coordinates
  double *d_centre, *d_spread, *d_a, *d_b, *d_z;        // the gradient, which must start as zeros
  const double* chance;                                 // for each unit, from 0 to 1, which picks a piece
  double* own;                                          // the picked pieces' points
  double* report;  // for each piece: its point, the slope and value there of log(L share), and the log of its term
};

}  // namespace mfwm
