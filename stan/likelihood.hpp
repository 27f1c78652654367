// The likelihood of likelihood.stan with its derivatives, for several participants at a time.
//
// Each lane of a vector register plays one sequence of trials. Lanes can't branch, so they choose between
// values by mask. There are three passes: forwards to learn the values, over the choices for their
// probabilities, and backwards to carry d(likelihood)/d(cell) to the parameters.
// The middle pass stands alone so that the processor can overlap its slow exp and division.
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

enum Column { ALPHA1, ALPHA2, LAMBDA, CACHED, PLANNED, HABIT, BETA2, COLUMNS };  // of `agent`
// A trial's bits, as pack() in mfwm/models/learning_data.py writes them. 1 to 4 are the state. Padding is 0.
enum Bit { CHOICE = 0, OPTION = 5, FINAL, AIM, REWARD, REPEAT, SWITCH, PLAYED };
constexpr int CELLS = 32;  // of Q, numbered by a trial's low bits: choice + 2 * state

// What the backward pass needs of a trial. A logit is replaced by the slope of its log probability.
struct alignas(64) Step { Real logit[2], error, surprise, cached, planned, lead[2]; };
constexpr double CERTAIN = 60;  // exp(-60) is lost in any sum, and keeps denormal numbers away

// Stan has no 64-bit integers, so a trial comes as the double 2^52 + word, whose low bits are the word.
KERNEL Bits load(const double* trials) {
  Bits words;
  std::memcpy(&words, trials, sizeof words);
  return words;
}

// exp(x) for x <= 0, to 1e-15: x = k log 2 + r, a Taylor series in r, and k added to the exponent.
KERNEL Real exp_negative(Real x) {
  const double round = 0x1.8p52;  // adding this leaves the nearest integer in the low bits
  x = x < -CERTAIN ? Real{} - CERTAIN : x;
  const Real shifted = x * 1.4426950408889634 + round, k = shifted - round;
  const Real r = x - k * 0.6931471803691238 - k * 1.9082149292705877e-10, r2 = r * r, r4 = r2 * r2;
  const Real low = (1 + r) + r2 * (1. / 2 + r * (1. / 6));
  const Real middle = (1. / 24 + r * (1. / 120)) + r2 * (1. / 720 + r * (1. / 5040));
  const Real high = (1. / 40320 + r * (1. / 362880)) + r2 * (1. / 3628800 + r * (1. / 39916800));
  return (Real)((Bits)(low + r4 * (middle + r4 * (high + r4 * (1. / 479001600)))) + ((Bits)shifted << 52));
}

// The sum of log inv_logit(x) = min(x, 0) - log(1 + exp(-|x|)), with one log for many trials.
KERNEL double choose(Step* tape, int length, int stage) {
  const Real zero{};
  double total = 0;
  for (int first = 0; first < length; first += 1000) {  // factors are at most 2, so 1,000 can't overflow
    Real sum{}, product = zero + 1;
    for (int t = first; t < length && t < first + 1000; ++t) {
      const Real x = tape[t].logit[stage], e = exp_negative(x < 0 ? x : -x);
      sum += x < 0 ? x : zero;
      product *= 1 + e;
      tape[t].logit[stage] = (x < 0 ? zero + 1 : e) / (1 + e);
    }
    for (int lane = 0; lane < LANES; ++lane) total += sum[lane] - std::log(product[lane]);
  }
  return total;
}

// In each lane, `yes` if its trial has the bit.
KERNEL Real when(Bits trial, Bit bit, Real yes, Real no = Real{}) {
  return (trial & 1 << bit) != 0 ? yes : no;
}

// Where each lane's chosen cell of Q is, or with `other` = 1 that of the choice it didn't make.
// Going lane by lane here is quicker than masking every cell.
KERNEL int cell(const double* trials, int lane, int other) {
  std::int64_t word;
  std::memcpy(&word, trials + lane, sizeof word);
  return ((word & (CELLS - 1)) ^ other) * LANES + lane;
}

KERNEL Real get(const double* table, const double* trials, int other) {
  Real value;
#pragma GCC unroll 8
  for (int lane = 0; lane < LANES; ++lane) value[lane] = table[cell(trials, lane, other)];
  return value;
}

KERNEL void set(double* table, const double* trials, int other, Real value) {
#pragma GCC unroll 8
  for (int lane = 0; lane < LANES; ++lane) table[cell(trials, lane, other)] = value[lane];
}

// The same for the two final states' cells of V, which stay in registers.
KERNEL Real visited(const Real* cells, Bits trial) { return when(trial, FINAL, cells[1], cells[0]); }

KERNEL void set_visited(Real* cells, Bits trial, Real value) {
  cells[0] = when(trial, FINAL, cells[0], value);
  cells[1] = when(trial, FINAL, value, cells[1]);
}

// Returns the log likelihood of LANES sequences, and leaves its gradient in `gradient`.
template <bool CACHES, bool PLANS, int OPTIONS>
KERNEL double play(const double* trials, int length, const Real* __restrict p, Real* gradient,
                   Step* __restrict tape) {
  constexpr int LAST = OPTIONS - 1;
  const Real zero{}, one = zero + 1, certain = zero + CERTAIN;
  double Q[CELLS * LANES];
  Real V[OPTIONS][2];  // V[option][final state]
  for (double& value : Q) value = 0.5;
  for (auto& row : V) for (Real& value : row) value = zero + 0.5;

  for (int t = 0; t < length; ++t) {
    const double* words = trials + t * BLOCK;
    const Bits trial = load(words);
    Step& step = tape[t];
    const Real v0 = visited(V[0], trial), v1 = visited(V[LAST], trial);
    const Real v = LAST ? when(trial, OPTION, v1, v0) : v0;
    const Real error = step.error = when(trial, REWARD, one) - v;
    Real best[2] = {V[0][0], V[0][1]}, x{};
    if (LAST) {
      for (int f = 0; f < 2; ++f) best[f] = (step.lead[f] = V[LAST][f] - V[0][f]) > 0 ? V[LAST][f] : V[0][f];
      step.logit[1] = when(trial, PLAYED, p[BETA2] * (2 * v - v0 - v1), certain);
    }
    if (PLANS) {
      step.planned = when(trial, AIM, best[1] - best[0], best[0] - best[1]);
      x = p[PLANNED] * step.planned + when(trial, REPEAT, p[HABIT], when(trial, SWITCH, -p[HABIT]));
    }
    if (CACHES) {
      const Real q = get(Q, words, 0);
      x += p[CACHED] * (step.cached = q - get(Q, words, 1));
      set(Q, words, 0, q + p[ALPHA1] * (step.surprise = v + p[LAMBDA] * error - q));
    }
    step.logit[0] = when(trial, PLAYED, x, certain);  // so padding adds nothing
    const Real learnt = v + p[ALPHA2] * error;
    set_visited(V[0], trial, LAST ? when(trial, OPTION, v0, learnt) : learnt);
    if (LAST) set_visited(V[LAST], trial, when(trial, OPTION, learnt, v1));
  }

  const double total = choose(tape, length, 0) + (LAST ? choose(tape, length, 1) : 0);

  // dQ and dV: how the likelihood of all later trials changes with each cell.
  double dQ[CELLS * LANES] = {};
  Real dV[OPTIONS][2] = {}, g[COLUMNS] = {};
  for (int t = length - 1; t >= 0; --t) {
    const double* words = trials + t * BLOCK;
    const Bits trial = load(words);
    const Step& step = tape[t];
    const Real slope = step.logit[0], d0 = visited(dV[0], trial), d1 = visited(dV[LAST], trial);
    Real dv = LAST ? when(trial, OPTION, d1, d0) : d0;
    g[ALPHA2] += dv * step.error;
    dv *= 1 - p[ALPHA2];
    if (CACHES) {
      const Real dq = get(dQ, words, 0), other = get(dQ, words, 1);
      const Real pull = slope * p[CACHED], passed = dq * p[ALPHA1];
      g[CACHED] += slope * step.cached;
      g[ALPHA1] += dq * step.surprise;
      g[LAMBDA] += passed * step.error;
      dv += passed * (1 - p[LAMBDA]);
      set(dQ, words, 0, dq - passed + pull);
      set(dQ, words, 1, other - pull);
    }
    if (LAST) {
      const Real lead = visited(step.lead, trial), pull = step.logit[1] * p[BETA2];
      g[BETA2] += step.logit[1] * when(trial, OPTION, lead, -lead);
      set_visited(dV[0], trial, when(trial, OPTION, d0 - pull, dv + pull));
      set_visited(dV[LAST], trial, when(trial, OPTION, dv + pull, d1 - pull));
    } else {
      set_visited(dV[0], trial, dv);
    }
    if (!PLANS) continue;
    g[PLANNED] += slope * step.planned;
    g[HABIT] += when(trial, REPEAT, slope, when(trial, SWITCH, -slope));
    const Real plan = when(trial, AIM, -slope, slope) * p[PLANNED];
    for (int f = 0; f < 2; ++f) {  // planning used the better option of each final state
      const Real share = f ? -plan : plan, second = LAST ? (step.lead[f] > 0 ? share : zero) : zero;
      dV[0][f] += LAST ? share - second : share;
      if (LAST) dV[LAST][f] += second;
    }
  }
  for (int k = 0; k < COLUMNS; ++k) gradient[k] = g[k];
  return total;
}

// `agent` and `gradient` are (sequences, COLUMNS), column after column.
template <int OPTIONS, bool PLANS>
KERNEL double play_all(const double* agent, double* gradient, int sequences, int states,
                       const int* length, const double* trials, Step* tape) {
  const auto kernel = states ? play<true, PLANS, OPTIONS> : play<false, true, OPTIONS>;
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
                                                const int& states, const int& options, const int& plans,
                                                const std::vector<double>& packed, std::ostream*) {
  static thread_local std::vector<mfwm::Step> tape;
  tape.resize(length[0]);
  const auto& operand = stan::math::to_ref(agent);
  const Eigen::MatrixXd values = stan::math::value_of(operand);
  Eigen::MatrixXd gradient(values.rows(), values.cols());
  const auto play = options == 2 ? (plans ? mfwm::play_all<2, true> : mfwm::play_all<2, false>)
                                 : (plans ? mfwm::play_all<1, true> : mfwm::play_all<1, false>);
  const double total = play(
      values.data(), gradient.data(), values.rows(), states, length.data(), packed.data(), tape.data());
  auto result = stan::math::make_partials_propagator(operand);
  if constexpr (!stan::is_constant<Matrix>::value) stan::math::partials<0>(result) = gradient;
  return result.build(total);
}
