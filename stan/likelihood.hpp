// The likelihood of likelihood.stan with its derivatives, for several participants at a time.
//
// Each lane of a vector register plays one sequence of trials. Lanes can't branch or index, so every
// value cell is updated under a mask. A forward pass adds up the likelihood and keeps a short tape;
// a backward pass over the tape carries d(likelihood)/d(cell) to the learning rates.
#include <stan/math.hpp>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <vector>

// Only these functions use the wider instructions. Flags for the whole program would change Eigen's
// alignment, and it is linked to a CmdStan that was built without them.
#if MFWM_LANES == 8
#define KERNEL __attribute__((target("avx512f,avx512dq,avx512vl,fma"))) static inline
#elif MFWM_LANES == 4
#define KERNEL __attribute__((target("avx2,fma"))) static inline
#else  // two lanes build everywhere: SSE2, NEON or plain arithmetic
#define KERNEL static inline
#endif

namespace mfwm {

constexpr int LANES = MFWM_LANES;
constexpr int BLOCK = 8;  // sequences packed side by side, whatever LANES is
typedef double Real __attribute__((vector_size(8 * LANES)));
typedef decltype(Real{} < Real{}) Bits;  // as many 64-bit integers
typedef int Packed __attribute__((vector_size(4 * LANES)));

enum Column { ALPHA1, ALPHA2, LAMBDA, CACHED, PLANNED, HABIT, BETA2, COLUMNS };  // of `agent`
// A trial as bits, as pack() in mfwm/models/learning_data.py writes it. Padding is 0.
constexpr int CHOICE = 1, STATE = 30, OPTION = 32, FINAL = 64, AIM = 128, REWARD = 256, REPEAT = 512,
              SWITCH = 1024, PLAYED = 2048;

struct alignas(64) Step { Real q, v, slope, slope2, lead[2]; };

KERNEL Bits load(const int* trials) {
  Packed packed;
  std::memcpy(&packed, trials, sizeof packed);
  return __builtin_convertvector(packed, Bits);
}

// exp(x) for x <= 0, to 1e-15: x = k log 2 + r, a Taylor series in r, and k added to the exponent.
KERNEL Real exp_negative(Real x) {
  const double round = 0x1.8p52;  // adding this leaves the nearest integer in the low bits
  x = x < -700 ? Real{} - 700 : x;
  const Real shifted = x * 1.4426950408889634 + round, k = shifted - round;
  const Real r = x - k * 0.6931471803691238 - k * 1.9082149292705877e-10, r2 = r * r, r4 = r2 * r2;
  const Real low = (1 + r) + r2 * (1. / 2 + r * (1. / 6));
  const Real middle = (1. / 24 + r * (1. / 120)) + r2 * (1. / 720 + r * (1. / 5040));
  const Real high = (1. / 40320 + r * (1. / 362880)) + r2 * (1. / 3628800 + r * (1. / 39916800));
  return (Real)((Bits)(low + r4 * (middle + r4 * (high + r4 * (1. / 479001600)))) + ((Bits)shifted << 52));
}

// log inv_logit(x) = min(x, 0) - log(1 + exp(-|x|)). The logs wait in `product`. Returns the derivative.
KERNEL Real choose(Real x, Bits played, Real& sum, Real& product) {
  const Real zero{}, e = exp_negative(x < 0 ? x : -x);
  sum += x < 0 ? x : zero;
  product = played ? product * (1 + e) : product;
  return played ? (x < 0 ? zero + 1 : e) / (1 + e) : zero;
}

// cells[index], for a different index in each lane.
template <int N>
KERNEL Real pick(const Real* cells, Bits index, int unit) {
  Real value = cells[0];
#pragma GCC unroll 8
  for (int i = 1; i < N; ++i) value = index == i * unit ? cells[i] : value;
  return value;
}

// Returns the log likelihood of LANES sequences, and leaves its gradient in `d`.
template <int STATES, int OPTIONS>
KERNEL double play(const int* trials, int length, const Real* p, Real* d, Step* tape) {
  constexpr int S = STATES ? STATES : 1;
  const Real zero{}, keep1 = 1 - p[ALPHA1], keep2 = 1 - p[ALPHA2];
  Real Q[2][S], V[OPTIONS][2], g[COLUMNS] = {}, sum{}, product = zero + 1;  // Q[choice][state], V[option][final]
  for (auto& row : Q) for (Real& cell : row) cell = zero + 0.5;
  for (auto& row : V) for (Real& cell : row) cell = zero + 0.5;
  double total = 0;

  for (int t = 0; t < length; ++t) {
    const Bits trial = load(trials + t * BLOCK), played = (trial & PLAYED) != 0;
    const Real reward = (trial & REWARD) != 0 ? zero + 1 : zero;
    Step& step = tape[t];
    const Real v0 = pick<2>(V[0], trial & FINAL, FINAL), v1 = pick<2>(V[OPTIONS - 1], trial & FINAL, FINAL);
    const Real v = step.v = (trial & OPTION) != 0 ? v1 : v0;
    Real best[2] = {V[0][0], V[0][1]};
    if (OPTIONS == 2) {
      for (int f = 0; f < 2; ++f) {
        step.lead[f] = V[OPTIONS - 1][f] - V[0][f];
        best[f] = step.lead[f] > 0 ? V[OPTIONS - 1][f] : V[0][f];
      }
      const Real advantage = played ? 2 * v - v0 - v1 : zero;
      step.slope2 = choose(p[BETA2] * advantage, played, sum, product);
      g[BETA2] += step.slope2 * advantage;
    }
    const Real planned = (trial & AIM) != 0 ? best[1] - best[0] : best[0] - best[1];
    const Real habit = (trial & REPEAT) != 0 ? zero + 1 : (trial & SWITCH) != 0 ? zero - 1 : zero;
    Real cached{};
    if (STATES) {
      const Real q0 = pick<S>(Q[0], trial & STATE, 2), q1 = pick<S>(Q[1], trial & STATE, 2);
      step.q = (trial & CHOICE) != 0 ? q1 : q0;
      cached = (trial & CHOICE) != 0 ? q1 - q0 : q0 - q1;
      const Real gain = p[ALPHA1] * (v + p[LAMBDA] * (reward - v));
#pragma GCC unroll 8
      for (int c = 0; c < 2 * S; ++c) {
        Real& cell = Q[c % 2][c / 2];
        cell = (trial & (STATE | CHOICE)) == c ? keep1 * cell + gain : cell;
      }
    }
    const Real x = p[CACHED] * cached + p[PLANNED] * planned + p[HABIT] * habit;
    const Real slope = step.slope = choose(played ? x : zero, played, sum, product);
    g[CACHED] += slope * cached, g[PLANNED] += slope * planned, g[HABIT] += slope * habit;
#pragma GCC unroll 4
    for (int c = 0; c < 2 * OPTIONS; ++c) {
      Real& cell = V[c / 2][c % 2];
      cell = (trial & (FINAL | OPTION)) == c % 2 * FINAL + c / 2 * OPTION ? keep2 * cell + p[ALPHA2] * reward : cell;
    }
    if (t % 500 == 499 || t == length - 1) {  // factors are at most 2, so 1,000 of them can't overflow
      for (int lane = 0; lane < LANES; ++lane) total += sum[lane] - std::log(product[lane]);
      sum = zero, product = zero + 1;
    }
  }

  // dQ and dV: how the likelihood of all later trials changes with each cell.
  Real dQ[2][S] = {}, dV[OPTIONS][2] = {};
  for (int t = length - 1; t >= 0; --t) {
    const Bits trial = load(trials + t * BLOCK);
    const Step& step = tape[t];
    const Real error = ((trial & REWARD) != 0 ? zero + 1 : zero) - step.v;
    Real dv{};  // through this trial's update of Q
    if (STATES) {
      const Real dq = (trial & CHOICE) != 0 ? pick<S>(dQ[1], trial & STATE, 2) : pick<S>(dQ[0], trial & STATE, 2);
      g[ALPHA1] += dq * (step.v - step.q + p[LAMBDA] * error);
      g[LAMBDA] += dq * p[ALPHA1] * error;
      dv = dq * p[ALPHA1] * (1 - p[LAMBDA]);
      const Real pull = step.slope * p[CACHED];
#pragma GCC unroll 8
      for (int c = 0; c < 2 * S; ++c) {
        Real& cell = dQ[c % 2][c / 2];
        const Bits visited = trial & (STATE | CHOICE);
        cell = visited == c ? keep1 * cell + pull : visited == (c ^ 1) ? cell - pull : cell;
      }
    }
    g[ALPHA2] += error * ((trial & OPTION) != 0 ? pick<2>(dV[OPTIONS - 1], trial & FINAL, FINAL)
                                                : pick<2>(dV[0], trial & FINAL, FINAL));
    const Real plan = (trial & AIM) != 0 ? -step.slope * p[PLANNED] : step.slope * p[PLANNED];
    const Real pull2 = OPTIONS == 2 ? step.slope2 * p[BETA2] : zero;
#pragma GCC unroll 4
    for (int c = 0; c < 2 * OPTIONS; ++c) {
      const int f = c % 2, o = c / 2, code = f * FINAL + o * OPTION;
      const Bits visited = trial & (FINAL | OPTION);
      Real &cell = dV[o][f], planning = f ? -plan : plan;
      if (OPTIONS == 2) planning = step.lead[f] > 0 ? (o ? planning : zero) : (o ? zero : planning);
      cell = planning + (visited == code ? keep2 * cell + dv + pull2 : visited == (code ^ OPTION) ? cell - pull2 : cell);
    }
  }
  for (int k = 0; k < COLUMNS; ++k) d[k] = g[k];
  return total;
}

// `agent` and `gradient` are (sequences, COLUMNS), column after column.
template <int OPTIONS>
KERNEL double play_all(const double* agent, double* gradient, int sequences, int states,
                       const int* length, const int* trials, Step* tape) {
  const auto kernel = states == 0 ? play<0, OPTIONS> : states == 1 ? play<1, OPTIONS>
                      : states <= 4 ? play<4, OPTIONS> : play<16, OPTIONS>;
  double total = 0;
  for (int first = 0; first < sequences; first += LANES) {
    const int lanes = sequences - first < LANES ? sequences - first : LANES;
    Real p[COLUMNS] = {}, d[COLUMNS];
    for (int k = 0; k < COLUMNS; ++k)
      for (int lane = 0; lane < lanes; ++lane) p[k][lane] = agent[k * sequences + first + lane];
    total += kernel(trials + first % BLOCK, length[first], p, d, tape);
    for (int k = 0; k < COLUMNS; ++k)
      for (int lane = 0; lane < lanes; ++lane) gradient[k * sequences + first + lane] = d[k][lane];
    if ((first + LANES) % BLOCK == 0) trials += BLOCK * length[first / BLOCK * BLOCK];
  }
  return total;
}

}  // namespace mfwm

// Sequences come longest first, so the first of any group of lanes is the longest.
template <typename Matrix>
stan::return_type_t<Matrix> fast_log_likelihood(const Matrix& agent, const std::vector<int>& length,
                                                const int& states, const int& options,
                                                const std::vector<int>& packed, std::ostream*) {
  static thread_local std::vector<mfwm::Step> tape;
  tape.resize(length[0]);
  const auto& operand = stan::math::to_ref(agent);
  const Eigen::MatrixXd values = stan::math::value_of(operand);
  Eigen::MatrixXd gradient(values.rows(), values.cols());
  const double total = (options == 2 ? mfwm::play_all<2> : mfwm::play_all<1>)(
      values.data(), gradient.data(), values.rows(), states, length.data(), packed.data(), tape.data());
  auto result = stan::math::make_partials_propagator(operand);
  if constexpr (!stan::is_constant<Matrix>::value) stan::math::partials<0>(result) = gradient;
  return result.build(total);
}
