// The participants' part of regression.stan, with its derivatives, for four participants at a time.
//
// A unit's coefficients are design × group + L s (its person's effects) + T d (its own deviation), where s
// and d are standard normal. Stan samples neither, because the data tie them to the group's parameters.
// Each unit comes with a normal approximation of its likelihood: an information matrix H, and a slope r.
// If that were exact, then given the group's parameters s would be normal, with precision I + L'HL = CC' and
// mean (CC')⁻¹ L'r. So we take s = C'⁻¹ (C⁻¹ L'r + z) and let Stan sample z, and likewise d given s.
// The density uses the exact likelihood and the Jacobian, so a poor approximation only costs time.
// tests/models/test_regression_density.py holds the same in a few lines of plain matrix algebra.
#include <stan/math.hpp>
#include <algorithm>
#include <cmath>
#include <cstring>
#include <vector>

#include "printing.hpp"

#pragma GCC diagnostic ignored "-Wpsabi"  // about passing vectors, but all such functions are inlined
#define INLINE inline __attribute__((always_inline))
#define EACH(i, from, to) _Pragma("GCC unroll 6") for (int i = (from); i < (to); ++i)

namespace mfwm {

// Up to FEW_TERMS, each number of varying terms has code of its own, with its loops written out. One more copy,
// with ROOM for MOST_TERMS, serves every larger model, and any whose units have their own predictors.
constexpr int LANES = 4, FEW_TERMS = 6, MOST_TERMS = 24;
inline thread_local int varying_terms;
#define V (ROOM <= FEW_TERMS ? ROOM : varying_terms)
typedef double Real __attribute__((vector_size(8 * LANES)));
typedef long long Bits __attribute__((vector_size(8 * LANES)));
using Eigen::MatrixXd;
using Data = Eigen::Map<MatrixXd>;  // how Stan holds a matrix of data

// Successive rows of a matrix, one for each lane. Lanes without a row read 0, and so add nothing.
struct Rows {
  int first, count;
  template <typename Matrix>
  INLINE Real read(const Matrix& matrix, int column) const {
    const double* from = matrix.data() + column * matrix.rows() + first;
    Real x{};
    if (count == LANES) std::memcpy(&x, from, sizeof x);
    else for (int lane = 0; lane < count; ++lane) x[lane] = from[lane];
    return x;
  }
  INLINE void write(MatrixXd& matrix, int column, Real x) const {
    if (count == LANES) std::memcpy(&matrix(first, column), &x, sizeof x);
    else for (int lane = 0; lane < count; ++lane) matrix(first + lane, column) = x[lane];
  }
};

INLINE double sum(Real x) { return x[0] + x[1] + x[2] + x[3]; }
INLINE Bits sign_bit(Real x) { return (Bits)x & (Bits)(-Real{}); }
INLINE Real magnitude(Real x) { return (Real)((Bits)x ^ sign_bit(x)); }

// exp(-x) for x >= 0, to 1e-14: -x = k log 2 + r, a Taylor series in r, and k added to the exponent.
INLINE Real exp_minus(Real x) {
  const double round = 0x1.8p52;  // adding this leaves the nearest integer in the low bits
  const Bits large = (Bits)(x > 60);  // exp(-60) is lost in any sum
  x = (Real)(((Bits)x & ~large) | ((Bits)(Real{} + 60) & large));
  const Real shifted = round - x * 1.4426950408889634, k = shifted - round;
  const Real r = -x - k * 0.6931471803691238 - k * 1.9082149292705877e-10, r2 = r * r, r4 = r2 * r2;
  const Real low = (1 + r) + r2 * (1. / 2 + r * (1. / 6));
  const Real middle = (1. / 24 + r * (1. / 120)) + r2 * (1. / 720 + r * (1. / 5040));
  const Real high = (1. / 40320 + r * (1. / 362880)) + r2 * (1. / 3628800 + r * (1. / 39916800));
  return (Real)((Bits)(low + r4 * (middle + r4 * high)) + ((Bits)shifted << 52));
}

// log(1 + e) for e from 0 to 1, to 1e-13, as the series of 2 atanh(t) with t = e / (2 + e).
INLINE Real log_one_plus(Real e) {
  const Real t = e / (2 + e), t2 = t * t, t4 = t2 * t2, t8 = t4 * t4;
  const Real low = (1 + t2 * (1. / 3)) + t4 * (1. / 5 + t2 * (1. / 7));
  const Real middle = (1. / 9 + t2 * (1. / 11)) + t4 * (1. / 13 + t2 * (1. / 15));
  const Real high = (1. / 17 + t2 * (1. / 19)) + t4 * (1. / 21 + t2 * (1. / 23));
  return 2 * t * (low + t8 * (middle + t8 * high));
}

// One level's change of coordinates, for V varying terms. F is L for a person, and the diagonal T for a unit.
template <int ROOM, bool DIAGONAL>
struct alignas(64) Level {
  using Square = double[ROOM][ROOM];
  Real H[ROOM][ROOM], r[ROOM];   // given
  Real HF[ROOM][ROOM], C[ROOM][ROOM];  // C's diagonal holds reciprocals
  Real a[ROOM], y[ROOM], s[ROOM];  // a = C⁻¹ F'r, y = a + z, and s = C'⁻¹ y
  Real r_slope[ROOM], P_slope[ROOM][ROOM];  // of the log density, by r and by P = CC'

  static int end(int column) { return DIAGONAL ? column + 1 : V; }  // of F's rows that aren't 0

  INLINE void solve(Real (&x)[ROOM]) const {  // x = C⁻¹ x
    EACH(i, 0, V) {
      EACH(j, 0, i) x[i] -= C[i][j] * x[j];
      x[i] *= C[i][i];
    }
  }

  INLINE void solve_transposed(Real (&x)[ROOM]) const {  // x = C'⁻¹ x
    EACH(back, 0, V) {
      const int i = V - 1 - back;
      EACH(j, i + 1, V) x[i] -= C[j][i] * x[j];
      x[i] *= C[i][i];
    }
  }

  // Finds HF and C, and returns the log Jacobian.
  INLINE double factorise(const Square& F) {
    EACH(i, 0, V) EACH(j, 0, V) {
      HF[i][j] = Real{};
      EACH(k, j, end(j)) HF[i][j] += H[i][k] * F[k][j];
    }
    Real jacobian = Real{} + 1;
    EACH(j, 0, V) EACH(i, j, V) {
      Real x = Real{} + (i == j ? 1. : 0.);
      EACH(k, i, end(i)) x += F[k][i] * HF[k][j];
      EACH(k, 0, j) x -= C[i][k] * C[j][k];
      if (i == j) {
        x = 1 / Real{std::sqrt(x[0]), std::sqrt(x[1]), std::sqrt(x[2]), std::sqrt(x[3])};
        jacobian *= x;
      }
      C[i][j] = i == j ? x : x * C[j][j];
    }
    return std::log(jacobian[0] * jacobian[1] * jacobian[2] * jacobian[3]);
  }

  // Finds s, and its effects F s. Returns its log prior.
  INLINE Real place(const Square& F, const MatrixXd& z, Rows rows, Real (&effects)[ROOM]) {
    EACH(j, 0, V) {
      a[j] = effects[j] = Real{};
      EACH(k, j, end(j)) a[j] += F[k][j] * r[k];
    }
    solve(a);
    EACH(j, 0, V) s[j] = y[j] = a[j] + rows.read(z, j);
    solve_transposed(s);
    Real squares{};
    EACH(j, 0, V) {
      EACH(k, j, end(j)) effects[k] += F[k][j] * s[j];
      squares += s[j] * s[j];
    }
    return -0.5 * squares;
  }

  // Carries g, the slope by the effects, back to z, F, r and P. The step through the Cholesky factor is
  // equation 10 of Murray (2016, arXiv:1602.07527).
  INLINE void go_back(const Square& F, const Real (&g)[ROOM], Rows rows, MatrixXd& z_slope,
                      Real (&F_slope)[ROOM][ROOM]) {
    Real y_slope[ROOM], v[ROOM];
    EACH(j, 0, V) {
      y_slope[j] = -s[j];
      EACH(k, j, end(j)) y_slope[j] += F[k][j] * g[k];
      r_slope[j] = Real{};
    }
    solve(y_slope);
    EACH(j, 0, V) {
      rows.write(z_slope, j, y_slope[j]);
      v[j] = y_slope[j];
    }
    solve_transposed(v);
    EACH(i, 0, V) EACH(j, 0, i + 1) {
      P_slope[i][j] = P_slope[j][i] = -0.5 * (y[i] * y_slope[j] + y_slope[i] * a[j] + (i == j ? 1. : 0.));
    }
    EACH(i, 0, V) solve_transposed(P_slope[i]);
    EACH(i, 0, V) EACH(j, 0, i) std::swap(P_slope[i][j], P_slope[j][i]);
    EACH(i, 0, V) solve_transposed(P_slope[i]);
    EACH(j, 0, V) EACH(i, j, end(j)) {
      Real through_P{};
      EACH(k, 0, V) through_P += HF[i][k] * P_slope[k][j];
      F_slope[i][j] += g[i] * s[j] + r[i] * v[j] + 2 * through_P;
      r_slope[i] += F[i][j] * v[j];
    }
  }
};

struct Job {
  // The data, as regression.stan describes them.
  const Data &design, &predictors, &counts, &totals, &score, &information;
  const std::vector<int>& rounds;
  bool normal;
  // The parameters, and the log density with its slope by each of them.
  MatrixXd z, deviation, group, factor, tau;
  double precision;
  double density = 0, precision_slope = 0;
  MatrixXd z_slope, deviation_slope, group_slope, factor_slope, tau_slope;
  MatrixXd coefficients;  // filled in if it has rows

  bool shares_predictors() const { return predictors.rows() == counts.cols(); }
};

// Four people and all their units. The slopes by the group's parameters add up over calls of `add`.
template <int ROOM>
struct alignas(64) People {
  static constexpr int TERMS = std::max(ROOM, FEW_TERMS);
  struct alignas(64) Unit {
    Rows rows;
    Real mean[TERMS], slope[TERMS];  // design × group, and the slope by it
    Real H[ROOM][ROOM], r[ROOM];    // what the unit says of its person: the deviation summed out
    Level<ROOM, true> level;
  };
  struct alignas(64) Row { Real at[TERMS]; };

  Job& job;
  const int terms = job.group.cols(), effects = job.group.rows();
  const bool paired = job.deviation.size() > 0;
  double L[ROOM][ROOM]{}, T[ROOM][ROOM]{};
  std::vector<Unit> units = std::vector<Unit>(job.rounds.size());
  std::vector<Row> group_slope = std::vector<Row>(effects);
  Level<ROOM, false> person;
  Real density{}, squares{}, L_slope[ROOM][ROOM]{}, T_slope[ROOM][ROOM]{};

  INLINE Real information(const Unit& unit, int i, int j) {
    return unit.rows.read(job.information, i * terms + j);
  }

  // Adds what a unit's data say to what is known of its person.
  INLINE void gather(Unit& unit) {
    for (int k = 0; k < terms; ++k) {
      Real mean{};
      for (int e = 0; e < effects; ++e) mean += unit.rows.read(job.design, e) * job.group(e, k);
      unit.mean[k] = mean;
    }
    EACH(i, 0, V) {
      unit.r[i] = unit.rows.read(job.score, i);
      EACH(j, 0, V) unit.r[i] -= (unit.H[i][j] = information(unit, i, j)) * unit.mean[j];
      for (int j = V; j < terms; ++j) unit.r[i] -= information(unit, i, j) * unit.mean[j];
    }
    if (paired) {  // with N = HT C'⁻¹, the deviation takes NN' from H, and N C⁻¹ Tr from r
      auto& level = unit.level;
      std::memcpy(level.H, unit.H, sizeof unit.H);
      std::memcpy(level.r, unit.r, sizeof unit.r);
      job.density += level.factorise(T);
      Real N[ROOM][ROOM], taken[ROOM];
      std::memcpy(N, level.HF, sizeof N);
      EACH(i, 0, V) level.solve(N[i]);
      EACH(i, 0, V) taken[i] = T[i][i] * unit.r[i];
      level.solve(taken);
      EACH(i, 0, V) EACH(k, 0, V) {
        unit.r[i] -= N[i][k] * taken[k];
        EACH(j, 0, V) unit.H[i][j] -= N[i][k] * N[j][k];
      }
    }
    EACH(i, 0, V) {
      person.r[i] += unit.r[i];
      EACH(j, 0, V) person.H[i][j] += unit.H[i][j];
    }
  }

  INLINE Real predictor(const Unit& unit, int cell, int k) {
    if (ROOM <= FEW_TERMS || job.shares_predictors()) return job.predictors(cell, k) - Real{};
    return Rows{cell * int(job.counts.rows()) + unit.rows.first, unit.rows.count}.read(job.predictors, k);
  }

  // The exact log likelihood of a unit's cells, and its slope by the coefficients.
  INLINE void likelihood(Unit& unit, const Real (&coefficient)[TERMS]) {
    Real slope[TERMS]{};
    for (int cell = 0; cell < job.counts.cols(); ++cell) {
      const Real count = unit.rows.read(job.counts, cell), total = unit.rows.read(job.totals, cell);
      Real x{}, residual;
      EACH(k, 0, TERMS) if (k < terms) x += predictor(unit, cell, k) * coefficient[k];
      if (job.normal) {
        residual = job.precision * (total - count * x);
        squares += x * (count * x - 2 * total);
      } else {
        const Real size = magnitude(x), e = exp_minus(size);
        density += total * x - count * (0.5 * (x + size) + log_one_plus(e));
        residual = total - count * (0.5 + (Real)((Bits)(1 / (1 + e) - 0.5) ^ sign_bit(x)));
      }
      EACH(k, 0, TERMS) if (k < terms) slope[k] += predictor(unit, cell, k) * residual;
    }
    EACH(k, 0, TERMS) unit.slope[k] = slope[k];
  }

  // Places a unit given its person's effects, scores it, and adds to the slope g by those effects.
  INLINE void score(Unit& unit, const Real (&own)[ROOM], Real (&g)[ROOM]) {
    auto& level = unit.level;
    Real coefficient[TERMS], deviation[ROOM]{}, slope[ROOM];
    if (paired) {
      EACH(i, 0, V) EACH(j, 0, V) level.r[i] -= level.H[i][j] * own[j];
      density += level.place(T, job.deviation, unit.rows, deviation);
    }
    EACH(k, 0, TERMS) coefficient[k] = unit.mean[k];
    EACH(k, 0, V) coefficient[k] += own[k] + deviation[k];
    if (job.coefficients.rows()) EACH(k, 0, V) unit.rows.write(job.coefficients, k, coefficient[k]);
    likelihood(unit, coefficient);
    EACH(k, 0, V) g[k] += slope[k] = unit.slope[k];
    if (paired) {
      level.go_back(T, slope, unit.rows, job.deviation_slope, T_slope);
      EACH(i, 0, V) EACH(j, 0, V) g[j] -= level.H[i][j] * level.r_slope[i];
    }
  }

  // The reverse of `gather`. LPL is the slope by the person's H.
  INLINE void scatter(Unit& unit, const Real (&LPL)[ROOM][ROOM]) {
    Real r_slope[ROOM];
    EACH(i, 0, V) r_slope[i] = person.r_slope[i];
    if (paired) {  // a change D in T² changes the unit's H by -HDH, and its r by -HDr
      EACH(k, 0, V) {
        Real Hr{}, HSH{};
        EACH(i, 0, V) {
          Real SH{};
          EACH(j, 0, V) SH += LPL[i][j] * unit.H[k][j];
          HSH += unit.H[k][i] * SH;
          Hr += unit.H[k][i] * person.r_slope[i];
        }
        T_slope[k][k] -= 2 * T[k][k] * (HSH + Hr * unit.r[k]);
        r_slope[k] += unit.level.r_slope[k] - T[k][k] * T[k][k] * Hr;
      }
    }
    for (int k = 0; k < terms; ++k) {
      Real slope = unit.slope[k];
      EACH(i, 0, V) slope -= information(unit, i, k) * r_slope[i];
      for (int e = 0; e < effects; ++e) group_slope[e].at[k] += unit.rows.read(job.design, e) * slope;
    }
  }

  INLINE void add(int first) {
    std::memset(person.H, 0, sizeof person.H);
    std::memset(person.r, 0, sizeof person.r);
    size_t used = 0;
    for (int start = 0; used < units.size() && first < job.rounds[used]; start += job.rounds[used++]) {
      units[used].rows = {start + first, std::min(LANES, job.rounds[used] - first)};
      gather(units[used]);
    }
    Real own[ROOM], g[ROOM]{}, LP[ROOM][ROOM]{}, LPL[ROOM][ROOM]{};
    job.density += person.factorise(L);
    density += person.place(L, job.z, units[0].rows, own);
    for (size_t u = 0; u < used; ++u) score(units[u], own, g);
    person.go_back(L, g, units[0].rows, job.z_slope, L_slope);
    if (paired) {
      EACH(i, 0, V) EACH(j, 0, V) EACH(k, 0, i + 1) LP[i][j] += L[i][k] * person.P_slope[k][j];
      EACH(i, 0, V) EACH(j, 0, V) EACH(k, 0, j + 1) LPL[i][j] += LP[i][k] * L[j][k];
    }
    for (size_t u = 0; u < used; ++u) scatter(units[u], LPL);
  }

  INLINE void run() {
    EACH(j, 0, V) {
      EACH(i, j, V) L[i][j] = job.factor(i, j);
      if (paired) T[j][j] = job.tau(j);
    }
    for (int first = 0; first < job.rounds[0]; first += LANES) add(first);
    job.precision_slope = -0.5 * sum(squares);
    job.density += sum(density) + job.precision * job.precision_slope;
    for (int k = 0; k < terms; ++k) {
      for (int e = 0; e < effects; ++e) job.group_slope(e, k) = sum(group_slope[e].at[k]);
    }
    EACH(j, 0, V) {
      EACH(i, 0, V) job.factor_slope(i, j) = sum(L_slope[i][j]);
      if (paired) job.tau_slope(j) = sum(T_slope[j][j]);
    }
  }
};

// Only this function uses the wider instructions. Flags for the whole program would change Eigen's alignment,
// and it is linked to a CmdStan that was built without them. MinGW doesn't align the stack for them.
#if defined(__x86_64__) && !defined(_WIN32)
#define MFWM_AVX2
template <int ROOM>
__attribute__((target("avx2,fma"))) void run_wide(People<ROOM>& people) { people.run(); }
#endif

template <int ROOM = MOST_TERMS>
void run(Job& job) {
  if constexpr (ROOM > FEW_TERMS) {
    if (job.group.cols() <= FEW_TERMS && job.shares_predictors()) return run<FEW_TERMS>(job);
    varying_terms = job.z.cols();
  } else if constexpr (ROOM > 1) {
    if (job.z.cols() < ROOM) return run<ROOM - 1>(job);
  }
  job.z_slope.resizeLike(job.z);
  job.deviation_slope.resizeLike(job.deviation);
  job.group_slope.resizeLike(job.group);
  job.factor_slope.resizeLike(job.factor);
  job.tau_slope.resizeLike(job.tau);
  People<ROOM> people{job};
#ifdef MFWM_AVX2
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) return run_wide(people);
#endif
  people.run();
}

// Tells Stan that `result` changes with `input` by `slope`.
template <typename Input>
void link(stan::math::var result, const Input& input, const MatrixXd& slope) {
  if constexpr (stan::is_var<stan::scalar_type_t<Input>>::value) {
    stan::math::reverse_pass_callback(
        [result, input = stan::math::to_arena(input), slope = stan::math::to_arena(slope)]() mutable {
          input.adj() += result.adj() * slope;
        });
  }
}

}  // namespace mfwm

#undef V
#undef EACH
#undef INLINE

template <typename Z, typename Deviation, typename Group, typename Factor, typename Tau, typename Precision>
stan::return_type_t<Z, Precision> units_density(
    const Z& z, const Deviation& deviation, const Group& group, const Factor& factor, const Tau& tau,
    const Precision& precision, const mfwm::Data& design, const mfwm::Data& predictors,
    const mfwm::Data& counts, const mfwm::Data& totals, const mfwm::Data& score,
    const mfwm::Data& information, const std::vector<int>& rounds, int normal, std::ostream*) {
  using stan::math::value_of;
  mfwm::Job job{design, predictors, counts, totals, score, information, rounds, normal != 0, value_of(z),
                value_of(deviation), value_of(group), value_of(factor), value_of(tau), value_of(precision)};
  mfwm::run(job);
  if constexpr (stan::is_var<Precision>::value) {
    const stan::math::var result = job.density + job.precision_slope * (precision - job.precision);
    mfwm::link(result, z, job.z_slope);
    mfwm::link(result, deviation, job.deviation_slope);
    mfwm::link(result, group, job.group_slope);
    mfwm::link(result, factor, job.factor_slope);
    mfwm::link(result, tau, job.tau_slope);
    return result;
  } else {
    return job.density;
  }
}

inline Eigen::MatrixXd units_coefficients(
    const Eigen::MatrixXd& z, const Eigen::MatrixXd& deviation, const Eigen::MatrixXd& group,
    const Eigen::MatrixXd& factor, const Eigen::VectorXd& tau, const mfwm::Data& design,
    const mfwm::Data& predictors, const mfwm::Data& counts, const mfwm::Data& totals, const mfwm::Data& score,
    const mfwm::Data& information, const std::vector<int>& rounds, std::ostream*) {
  mfwm::Job job{design, predictors, counts, totals, score, information, rounds, false,
                z, deviation, group, factor, tau, 1};
  job.coefficients.resize(design.rows(), z.cols());
  mfwm::run(job);
  return job.coefficients;
}
