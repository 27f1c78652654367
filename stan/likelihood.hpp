// The likelihood of likelihood.stan with its derivatives, for several participants at a time.
//
// Each lane of a vector register plays one sequence of trials. Lanes can't branch or index, so every
// value cell is updated under a mask. There are three passes: forwards to learn the values, over the
// choices for their probabilities, and backwards to carry d(likelihood)/d(cell) to the parameters.
// The middle pass stands alone so that the processor can overlap its slow exp and division.
#include <stan/math.hpp>
#include <cmath>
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
// A trial as bits, as pack() in mfwm/models/learning_data.py writes it. Padding is 0.
constexpr int CHOICE = 1, STATE = 30, OPTION = 32, FINAL = 64, AIM = 128, REWARD = 256, REPEAT = 512,
              SWITCH = 1024, PLAYED = 2048;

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

KERNEL Real bit(Bits trial, int which) { return (trial & which) != 0 ? Real{} + 1 : Real{}; }

// cells[index] and cells[index] = value, where each lane has its own index, in steps of `unit`.
template <int N>
KERNEL Real get(const Real* cells, Bits index, int unit) {
  Real value = cells[0];
#pragma GCC unroll 16  // so that the cells stay in registers
  for (int i = 1; i < N; ++i) value = index == i * unit ? cells[i] : value;
  return value;
}

template <int N>
KERNEL void set(Real* cells, Bits index, int unit, Real value) {
#pragma GCC unroll 16
  for (int i = 0; i < N; ++i) cells[i] = N == 1 ? value : index == i * unit ? value : cells[i];
}

// Returns the log likelihood of LANES sequences, and leaves its gradient in `gradient`.
template <int STATES, int OPTIONS, bool PLANS>
KERNEL double play(const double* trials, int length, const Real* __restrict p, Real* gradient, Step* __restrict tape) {
  constexpr int S = STATES ? STATES : 1, LAST = OPTIONS - 1;
  const Real zero{};
  Real Q[2][S], V[OPTIONS][2];  // Q[choice][state], V[option][final state]
  for (auto& row : Q) for (Real& cell : row) cell = zero + 0.5;
  for (auto& row : V) for (Real& cell : row) cell = zero + 0.5;

  for (int t = 0; t < length; ++t) {
    const Bits trial = load(trials + t * BLOCK), state = trial & STATE, final = trial & FINAL;
    const Bits choice = (trial & CHOICE) != 0, option = OPTIONS == 2 ? (trial & OPTION) != 0 : Bits{};
    Step& step = tape[t];
    const Real v0 = get<2>(V[0], final, FINAL), v1 = get<2>(V[LAST], final, FINAL), v = option ? v1 : v0;
    const Real error = step.error = bit(trial, REWARD) - v;
    Real best[2] = {V[0][0], V[0][1]};
    if (OPTIONS == 2) {
      for (int f = 0; f < 2; ++f) best[f] = (step.lead[f] = V[LAST][f] - V[0][f]) > 0 ? V[LAST][f] : V[0][f];
      step.logit[1] = (trial & PLAYED) != 0 ? p[BETA2] * (2 * v - v0 - v1) : zero + CERTAIN;
    }
    Real x{};
    if (PLANS) {
      step.planned = (trial & AIM) != 0 ? best[1] - best[0] : best[0] - best[1];
      x = p[PLANNED] * step.planned + p[HABIT] * (bit(trial, REPEAT) - bit(trial, SWITCH));
    }
    if (STATES) {
      const Real q0 = get<S>(Q[0], state, 2), q1 = get<S>(Q[1], state, 2), q = choice ? q1 : q0;
      x += p[CACHED] * (step.cached = choice ? q1 - q0 : q0 - q1);
      const Real learnt = q + p[ALPHA1] * (step.surprise = v + p[LAMBDA] * error - q);
      set<S>(Q[0], state, 2, choice ? q0 : learnt);
      set<S>(Q[1], state, 2, choice ? learnt : q1);
    }
    step.logit[0] = (trial & PLAYED) != 0 ? x : zero + CERTAIN;  // so padding adds nothing
    const Real learnt = v + p[ALPHA2] * error;
    set<2>(V[0], final, FINAL, option ? v0 : learnt);
    if (OPTIONS == 2) set<2>(V[LAST], final, FINAL, option ? learnt : v1);
  }

  const double total = choose(tape, length, 0) + (OPTIONS == 2 ? choose(tape, length, 1) : 0);

  // dQ and dV: how the likelihood of all later trials changes with each cell.
  Real dQ[2][S] = {}, dV[OPTIONS][2] = {}, g[COLUMNS] = {};
  for (int t = length - 1; t >= 0; --t) {
    const Bits trial = load(trials + t * BLOCK), state = trial & STATE, final = trial & FINAL;
    const Bits choice = (trial & CHOICE) != 0, option = OPTIONS == 2 ? (trial & OPTION) != 0 : Bits{};
    const Step& step = tape[t];
    const Real slope = step.logit[0];
    const Real d0 = get<2>(dV[0], final, FINAL), d1 = get<2>(dV[LAST], final, FINAL);
    g[ALPHA2] += (option ? d1 : d0) * step.error;
    Real dv = (option ? d1 : d0) * (1 - p[ALPHA2]);
    if (STATES) {
      const Real e0 = get<S>(dQ[0], state, 2), e1 = get<S>(dQ[1], state, 2), dq = choice ? e1 : e0;
      const Real pull = slope * p[CACHED], passed = dq * p[ALPHA1];
      g[CACHED] += slope * step.cached;
      g[ALPHA1] += dq * step.surprise;
      g[LAMBDA] += passed * step.error;
      dv += passed * (1 - p[LAMBDA]);
      set<S>(dQ[0], state, 2, choice ? e0 - pull : dq - passed + pull);
      set<S>(dQ[1], state, 2, choice ? dq - passed + pull : e1 - pull);
    }
    if (OPTIONS == 2) {
      const Real lead = get<2>(step.lead, final, FINAL), pull = step.logit[1] * p[BETA2];
      g[BETA2] += step.logit[1] * (option ? lead : -lead);
      set<2>(dV[0], final, FINAL, option ? d0 - pull : dv + pull);
      set<2>(dV[LAST], final, FINAL, option ? dv + pull : d1 - pull);
    } else {
      set<2>(dV[0], final, FINAL, dv);
    }
    if (!PLANS) continue;
    g[PLANNED] += slope * step.planned;
    g[HABIT] += slope * (bit(trial, REPEAT) - bit(trial, SWITCH));
    const Real plan = (trial & AIM) != 0 ? -slope * p[PLANNED] : slope * p[PLANNED];
    for (int f = 0; f < 2; ++f) {  // planning used the better option of each final state
      const Real share = f ? -plan : plan, second = OPTIONS == 2 ? (step.lead[f] > 0 ? share : zero) : zero;
      dV[0][f] += OPTIONS == 2 ? share - second : share;
      if (OPTIONS == 2) dV[LAST][f] += second;
    }
  }
  for (int k = 0; k < COLUMNS; ++k) gradient[k] = g[k];
  return total;
}

// `agent` and `gradient` are (sequences, COLUMNS), column after column.
template <int OPTIONS, bool PLANS>
KERNEL double play_all(const double* agent, double* gradient, int sequences, int states,
                       const int* length, const double* trials, Step* tape) {
  const auto kernel = states == 0 ? play<0, OPTIONS, true> : states == 1 ? play<1, OPTIONS, PLANS>
                      : states <= 4 ? play<4, OPTIONS, PLANS> : play<16, OPTIONS, PLANS>;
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
