// The frame of every rule's likelihood. mfwm/rules/kernel.py writes the parts in capitals, and
// mfwm/engine/kernels.py compiles them and pieces.hpp into a small library, which learning.stan calls.
//
// Each lane of a vector register plays one sequence of trials. There are three passes: forwards to learn the
// values, over the choices for their probabilities, and backwards to carry the slopes to the parameters.
// The middle pass stands alone so that the processor can overlap its slow exp and division.
// Lanes hold single precision, which errs by about a millionth of the log likelihood. Totals are double.
// No header is included, so that this compiles in a second.

typedef float Real __attribute__((vector_size(4 * LANES)));
typedef int Bits __attribute__((vector_size(4 * LANES)));
#define INLINE static inline __attribute__((always_inline))

namespace mfwm {

INLINE Real all(float x) { return x - Real{}; }
INLINE Real all(Real x) { return x; }

// A trial is WORDS words for each lane, as pack() in mfwm/models/learning/kernel_input.py writes them.
INLINE Bits word(const int* words, int which) {
  Bits found;
  __builtin_memcpy(&found, words + which * LANES, sizeof found);
  return found;
}
INLINE Bits flag(const int* words, int bit) { return (word(words, 0) << (31 - bit)) < 0; }
INLINE Real number(const int* words, int which) { return (Real)word(words, which); }
constexpr int SCORED = 0;  // the bit that skipped trials and padding lack

// x = k log 2 + r, a Taylor series in r, and k added to the exponent. For x from -87 to 87.
INLINE Real exp_in_range(Real x) {
  const float round = 0x1.8p23f;  // adding this leaves the nearest integer in the low bits
  const Real shifted = x * 1.44269504f + round, k = shifted - round;
  const Real r = x - k * 0.693359375f + k * 2.12194440e-4f, r2 = r * r;
  const Real high = (1.f / 24 + r * (1.f / 120)) + r2 * (1.f / 720 + r * (1.f / 5040));
  const Real series = (1 + r) + r2 * ((0.5f + r * (1.f / 6)) + r2 * high);
  return (Real)((Bits)series + ((Bits)shifted << 23));
}

INLINE Real exp(Real x) { return exp_in_range(x < -87 ? all(-87) : x > 87 ? all(87) : x); }

// exp(x) for x <= 0, but 0 where it would be lost in any sum. Tiny numbers slow the processor.
INLINE Real negligible_as_zero(Real x) { return x > -30 ? exp_in_range(x > -30 ? x : all(0)) : all(0); }

INLINE Real sqrt(Real x) {
  for (int lane = 0; lane < LANES; ++lane) x[lane] = __builtin_sqrtf(x[lane]);
  return x;
}

INLINE Real log(Real x) {
  for (int lane = 0; lane < LANES; ++lane) x[lane] = __builtin_logf(x[lane]);
  return x;
}

INLINE Real pow(Real x, Real y) {
  for (int lane = 0; lane < LANES; ++lane) x[lane] = __builtin_powf(x[lane], y[lane]);
  return x;
}

// What the backward pass needs of a trial. The middle pass replaces a logit by its log probability's slope.
struct Step {
  Real logit[STAGES];
  TAPE
};

// The sum of log inv_logit(x) = min(x, 0) - log(1 + exp(-|x|)), with one log for many trials.
INLINE void choose(const int* trials, int length, Step* tape, int stage, double* totals) {
  const int run = 120;      // factors are at most 2, so this many can't overflow
  const float certain = 30;  // exp(-30) is lost in any sum, and smaller numbers would slow the processor
  for (int first = 0; first < length; first += run) {
    Real sum{}, product = all(1);
    for (int t = first; t < length && t < first + run; ++t) {
      const Bits scored = flag(trials + t * WORDS * LANES, SCORED);
      const Real x = scored ? tape[t].logit[stage] : all(certain), below = x < 0 ? x : -x;
      const Real e = exp_in_range(below < -certain ? all(-certain) : below);
      sum += x > 0 ? all(0) : x;
      product *= 1 + e;
      tape[t].logit[stage] = scored ? (x < 0 ? all(1) : e) / (1 + e) : all(0);
    }
    for (int lane = 0; lane < LANES; ++lane) totals[lane] += sum[lane] - __builtin_logf(product[lane]);
  }
}

// Adds the log likelihoods of LANES sequences to `totals`, and leaves their gradients in `gradient`.
static void play(const int* trials, int length, const Real* parameters, Real* gradient, Step* __restrict tape,
                 double* totals) {
  START
  for (int t = 0; t < length; ++t) {
    const int* words = trials + t * WORDS * LANES;
    Step& step = tape[t];
    LEARN
  }
  for (int stage = 0; stage < STAGES; ++stage) choose(trials, length, tape, stage, totals);
  for (int t = length - 1; t >= 0; --t) {
    const int* words = trials + t * WORDS * LANES;
    const Step& step = tape[t];
    UNLEARN
  }
  FINISH
}

}  // namespace mfwm
