// The density of every unit's parameters and trials, in coordinates z that are close to standard normal.
// It is compiled after kernel.hpp, into the same library, and each lane holds one unit.
//
// One person's posterior can be bent, or have two modes: a tiny learning rate with a huge beta often explains
// the choices as well as a moderate pair. So a unit's likelihood L is approximated by a sum of normal curves,
// its *pieces* (mfwm/models/learning/pieces.py). With the population's normal prior, piece m gives a normal
// posterior, and own_m(z) is the point that lies ±z standard deviations from its mean. Stan samples
//
//   p(z) = sum over m of  prior(own_m) L(own_m) share_m(own_m) |d own_m / d z|,
//
// where share_m is piece m's share of the pieces' sum. Shares add up to 1 everywhere, so picking m in
// proportion to its term makes own_m a draw of the exact posterior, however poor the pieces are. Good pieces
// lay all modes on top of each other. This is the Warp-U transformation (Wang, Jones & Meng 2022, Statistical
// Science 37: 1).
#include "call.hpp"

namespace mfwm {

constexpr int K = PARAMETERS;
#define EACH(k) for (int k = 0; k < K; ++k)

// log piece(x) = height + slope'(x - anchor) - (x - anchor)' curvature (x - anchor) / 2
struct Piece {
  Real height, anchor[K], slope[K], curvature[K][K];
};

INLINE Real log_piece(const Piece& piece, const Real* x, Real* slope) {
  Real away[K], value = piece.height;
  EACH(k) away[k] = x[k] - piece.anchor[k];
  EACH(k) {
    slope[k] = piece.slope[k];
    EACH(j) slope[k] -= piece.curvature[k][j] * away[j];
    value += 0.5f * (piece.slope[k] + slope[k]) * away[k];
  }
  return value;
}

// All pieces but the first take -z. Their errors then partly cancel, where a posterior is skewed.
constexpr float sign(int m) { return m ? -1 : 1; }

// A piece's point, and the steps that led to it. own = centre + spread * normal.
struct Placed {
  Piece piece;
  Real root[K][K], inverse[K];  // the Cholesky factor of normal's precision, and 1 / its diagonal
  Real pull[K], mean[K], normal[K], own[K];
  Real slope[K];  // of log(L share) at own
  double log_likelihood[LANES];
  Real log_share, log_rest;  // the rest is the prior and the Jacobian
};

INLINE void solve(const Placed& at, const Real* b, Real* x) {  // root x = b
  EACH(i) {
    Real left = b[i];
    for (int j = 0; j < i; ++j) left -= at.root[i][j] * x[j];
    x[i] = left * at.inverse[i];
  }
}

INLINE void solve_transposed(const Placed& at, const Real* b, Real* x) {
  for (int i = K - 1; i >= 0; --i) {
    Real left = b[i];
    for (int j = i + 1; j < K; ++j) left -= at.root[j][i] * x[j];
    x[i] = left * at.inverse[i];
  }
}

static void place(Placed& at, const Real* centre, const Real* spread, const Real* z) {
  Real scaled[K], shifted[K], volume = all(1);
  at.log_rest = all(0);
  EACH(i) {
    for (int j = 0; j <= i; ++j) {
      Real left = spread[i] * at.piece.curvature[i][j] * spread[j] + (i == j ? 1.f : 0.f);
      for (int k = 0; k < j; ++k) left -= at.root[i][k] * at.root[j][k];
      // The precision is at least the prior's, which is 1, but rounding can make it less.
      at.root[i][j] = i == j ? sqrt(left > 1 ? left : all(1)) : left * at.inverse[j];
    }
    at.inverse[i] = 1 / at.root[i][i];
    volume *= at.inverse[i];
    if (i % 6 == 5 || i == K - 1) at.log_rest += log(volume), volume = all(1);  // before it can underflow
  }
  log_piece(at.piece, centre, at.pull);
  EACH(k) scaled[k] = spread[k] * at.pull[k];
  solve(at, scaled, at.mean);
  EACH(k) shifted[k] = at.mean[k] + z[k];
  solve_transposed(at, shifted, at.normal);
  EACH(k) at.own[k] = centre[k] + spread[k] * at.normal[k], at.slope[k] = all(0);
  for (int lane = 0; lane < LANES; ++lane) at.log_likelihood[lane] = 0;
}

// The steps of place() in reverse. d_x is the slope of this piece's term in x.
static void unplace(const Placed& at, const Real* spread, const Real* d_own, const Real* d_normal, Real* d_centre,
                    Real* d_spread, Real* d_z) {
  Real through[K], d_scaled[K], d_root[K][K];
  EACH(k) through[k] = d_normal[k] + spread[k] * d_own[k];
  solve(at, through, d_z);
  solve_transposed(at, d_z, d_scaled);
  EACH(i) {
    d_spread[i] = d_own[i] * at.normal[i] + d_scaled[i] * at.pull[i];
    d_centre[i] = d_own[i];
    EACH(j) d_centre[i] -= at.piece.curvature[i][j] * spread[j] * d_scaled[j];
    for (int j = 0; j <= i; ++j) d_root[i][j] = -at.normal[i] * d_z[j] - d_scaled[i] * at.mean[j];
    d_root[i][i] -= at.inverse[i];
  }
  for (int i = K - 1; i >= 0; --i)
    for (int j = i; j >= 0; --j) {
      const Real d_left = d_root[i][j] * at.inverse[j] * (i == j ? 0.5f : 1.f);
      if (i != j) d_root[j][j] -= d_left * at.root[i][j];
      for (int k = 0; k < j; ++k) d_root[i][k] -= d_left * at.root[j][k], d_root[j][k] -= d_left * at.root[i][k];
      d_spread[i] += d_left * at.piece.curvature[i][j] * spread[j];
      d_spread[j] += d_left * at.piece.curvature[i][j] * spread[i];
    }
}

// Adds log share to one of a unit's `count` points, and to its slope.
static void share(Placed* all_placed, int count, int own) {
  Placed& at = all_placed[own];
  at.log_share = all(0);
  if (count == 1) return;
  Real value[MOST_PIECES], slope[MOST_PIECES][K], top = all(-3e38f), total{}, average[K]{};
  for (int m = 0; m < count; ++m) {
    value[m] = log_piece(all_placed[m].piece, at.own, slope[m]);
    top = value[m] > top ? value[m] : top;
  }
  for (int m = 0; m < count; ++m) {
    const Real size = negligible_as_zero(value[m] - top);
    total += size;
    EACH(k) average[k] += size * slope[m][k];
  }
  at.log_share = value[own] - top - log(total);
  EACH(k) at.slope[k] += slope[own][k] - average[k] / total;
}

// Plays every sequence at the point of the piece that it belongs to.
static void play_all(const Call& call, Placed* placed, Step* tape) {
  const int* trials = call.trials;
  for (int first = 0; first < call.sequences; first += LANES) {
    const int lanes = call.sequences - first < LANES ? call.sequences - first : LANES;
    Real own[K], slopes[K];
    double totals[LANES]{};
    for (int lane = 0; lane < LANES; ++lane) {  // spare lanes repeat the last sequence, unscored
      const int piece = call.piece[first + (lane < lanes ? lane : lanes - 1)];
      EACH(k) own[k][lane] = placed[piece / LANES].own[k][piece % LANES];
    }
    play(trials, call.length[first], own, slopes, tape, totals);
    for (int lane = 0; lane < lanes; ++lane) {
      const int piece = call.piece[first + lane];
      placed[piece / LANES].log_likelihood[piece % LANES] += totals[lane];
      EACH(k) placed[piece / LANES].slope[k][piece % LANES] += slopes[k][lane];
    }
    trials += call.length[first] * WORDS * LANES;
  }
}

// Finishes one block of units, whose `count` pieces have been played. Returns the log of their density.
static double weigh(const Call& call, Placed* placed, int count, const int* unit, int lanes, const Real* spread,
                    double* report) {
  Real d_own[MOST_PIECES][K], d_normal[MOST_PIECES][K], softplus[MOST_PIECES][K], weight[MOST_PIECES]{};
  for (int m = 0; m < count; ++m) {
    Placed& at = placed[m];
    share(placed, count, m);
    EACH(k) {
      d_own[m][k] = at.slope[k], d_normal[m][k] = all(0);
      if (k < call.betas) {  // the density of a Beta variable's logit, but for its constant
        const float a = call.a[k], b = call.b[k];
        const Real x = at.own[k], small = negligible_as_zero(x < 0 ? x : -x);
        softplus[m][k] = (x < 0 ? all(0) : x) + log(1 + small);
        at.log_rest += a * x - (a + b) * softplus[m][k];
        d_own[m][k] += a - (a + b) * (x < 0 ? small : all(1)) / (1 + small);
      } else {
        at.log_rest -= 0.5f * at.normal[k] * at.normal[k];
        d_normal[m][k] = -at.normal[k];
      }
    }
  }

  double total = 0;
  for (int lane = 0; lane < lanes; ++lane) {
    double term[MOST_PIECES], top = -__builtin_inf(), sum = 0;
    for (int m = 0; m < count; ++m) {
      term[m] = placed[m].log_likelihood[lane] + placed[m].log_share[lane] + placed[m].log_rest[lane];
      top = term[m] > top ? term[m] : top;
    }
    for (int m = 0; m < count; ++m) sum += weight[m][lane] = term[m] > top - 40 ? __builtin_expf(term[m] - top) : 0;
    for (int m = 0; m < count; ++m) weight[m][lane] /= sum;
    total += top + __builtin_log(sum);
    for (int m = 0; report && m < count; ++m) {
      double* row = report + (m * LANES + lane) * (2 * K + 2);
      EACH(k) row[k] = placed[m].own[k][lane], row[K + k] = placed[m].slope[k][lane];
      row[2 * K] = placed[m].log_likelihood[lane] + placed[m].log_share[lane], row[2 * K + 1] = term[m];
    }
    if (!call.own) continue;
    int m = 0;
    for (double left = call.chance[unit[lane]]; m < count - 1 && (left -= weight[m][lane]) >= 0;) ++m;
    EACH(k) call.own[k * call.units + unit[lane]] = placed[m].own[k][lane];
  }
  if (!call.d_z) return total;

  Real d_centre[K]{}, d_spread[K]{}, d_z[K]{}, d_a[K]{}, d_b[K]{};
  for (int m = 0; m < count; ++m) {
    Real centre[K], scale[K], z[K];
    unplace(placed[m], spread, d_own[m], d_normal[m], centre, scale, z);
    const auto weighed = [&](Real slope) { return weight[m] > 0 ? weight[m] * slope : all(0); };
    EACH(k) d_centre[k] += weighed(centre[k]), d_spread[k] += weighed(scale[k]), d_z[k] += sign(m) * weighed(z[k]);
    for (int k = 0; k < call.betas; ++k)
      d_a[k] += weighed(placed[m].own[k] - softplus[m][k]), d_b[k] -= weighed(softplus[m][k]);
  }
  for (int lane = 0; lane < lanes; ++lane) EACH(k) {
      call.d_centre[k * call.units + unit[lane]] = d_centre[k][lane];
      call.d_z[k * call.units + unit[lane]] = d_z[k][lane];
      call.d_spread[k] += d_spread[k][lane];
      if (k < call.betas) call.d_a[k] += d_a[k][lane], call.d_b[k] += d_b[k][lane];
    }
  return total;
}

// Room for `count` things, aligned for the vector registers. It is freed when this goes out of scope.
template <typename Thing>
struct Room {
  char* memory;
  explicit Room(int count) : memory((char*)__builtin_malloc((count + 1) * sizeof(Thing))) {}
  ~Room() { __builtin_free(memory); }
  Thing* start() const { return (Thing*)(memory + -(__UINTPTR_TYPE__)memory % alignof(Thing)); }
};

}  // namespace mfwm

extern "C" double log_density(const mfwm::Call* given) {
  using namespace mfwm;
  const Call& call = *given;
  const int blocks = (call.units + LANES - 1) / LANES;
  int pieces = 0;
  for (int block = 0; block < blocks; ++block) pieces += call.count[block];
  const Room<Placed> points(pieces);
  const Room<Step> tape(call.length[0]);
  if (!points.memory || !tape.memory) return __builtin_nan("");

  Placed* placed = points.start();
  Real spread[K];
  EACH(k) spread[k] = all(call.spread[k]);
  for (int block = 0, piece = 0; block < blocks; ++block) {
    Real centre[K], z[K];
    for (int lane = 0; lane < LANES; ++lane) {  // spare lanes repeat the last unit
      const int unit = call.unit[block * LANES + lane < call.units ? block * LANES + lane : call.units - 1];
      EACH(k) centre[k][lane] = call.centre[k * call.units + unit], z[k][lane] = call.z[k * call.units + unit];
    }
    for (int m = 0; m < call.count[block]; ++m, ++piece) {
      __builtin_memcpy(&placed[piece].piece, call.pieces + piece * (sizeof(Piece) / sizeof(int)), sizeof(Piece));
      Real turned[K];
      EACH(k) turned[k] = sign(m) * z[k];
      place(placed[piece], centre, spread, turned);
    }
  }
  play_all(call, placed, tape.start());
  double total = 0;
  for (int block = 0, piece = 0; block < blocks; piece += call.count[block++]) {
    const int lanes = call.units - block * LANES < LANES ? call.units - block * LANES : LANES;
    double* report = call.report ? call.report + piece * LANES * (2 * K + 2) : nullptr;
    total += weigh(call, placed + piece, call.count[block], call.unit + block * LANES, lanes, spread, report);
  }
  return total;
}
