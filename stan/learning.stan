// The hierarchy of every learning model. It knows no rule: the likelihood is a compiled kernel (rule.hpp).
// Parameters are on their links' scales, and the rates come first. A unit has one set of them: a participant,
// or a participant in one condition or visit.
//
// The model is
//   own[unit] = design[unit] * group + sigma * normal[person] + tau * normal[unit],
// except that the paper's two models have Beta-distributed rates. The rest of this file only chooses the
// sampler's coordinates. Each normal variable is measured from where the group and the unit's own trials
// together put it: the non-centred form where the trials say little, and the centred one where they say much.
functions {
  real rule_log_likelihood(matrix own, data array[] int length, data array[] int packed,
                           data array[] int library);
}
data {
  int<lower=1> units;
  int<lower=1, upper=units> people;               // fewer than units if conditions or visits are paired
  array[units] int<lower=1, upper=people> person;
  int<lower=1> K;                                 // parameters
  int<lower=0, upper=K> rates;                    // of which this many lie between 0 and 1
  int<lower=0, upper=rates> betas;                // and this many are Beta-distributed: all rates or none
  int<lower=1> effects;                           // a mean for each condition, then the covariates' effects
  matrix[units, effects] design;
  matrix[effects, K - betas] prior_mean;          // of `group`
  matrix<lower=0>[effects, K - betas] prior_sd;
  vector<lower=0>[K - betas] prior_between;       // of sigma and tau
  real<lower=0> prior_shape;                      // of each Beta's a and b

  // These set the coordinates only, from a pilot run. Any values give the same posterior.
  int<lower=1, upper=K> stages;                   // columns are placed in stages, each given the earlier ones
  array[stages] int<lower=1, upper=K> last;       // column of each stage
  matrix[units, K] guess;                         // where a unit's own trials put each parameter
  matrix<lower=0>[units, K] information;          // and how precisely
  array[K] matrix[units, K + rates] ridge;        // how each guess moves with the earlier columns' features
  real<lower=0> edge;                             // a rate nearer than this to 0 or 1 is as good as there
  int<lower=1> most;                              // units of one person
  array[most, people] int<lower=1, upper=units> own_unit;
  array[most] vector[people] has_unit;            // 0 where own_unit is padding

  int<lower=1> sequences;                         // longest first; learning starts afresh in each
  array[sequences] int<lower=1, upper=units> unit;
  array[sequences] int<lower=1> length;
  int<lower=1> words, letters;
  array[words] int packed;                        // the trials, as the kernel reads them
  array[letters] int library;                     // the kernel's path
}
transformed data {
  int paired = people < units;
}
parameters {
  vector[betas] logit_mean;                       // logit(a / (a + b))
  vector[betas] log_concentration;                // log(a + b)
  matrix[effects, K - betas] group;
  // The SDs between participants, and between one participant's units. Each may take either sign, which
  // only mirrors its z. The posterior is then smooth through zero, where a logarithm would have a long tail.
  vector[K - betas] sigma;
  vector[paired * K] tau;
  matrix[paired * people, K] z_person;
  matrix[units, K] z;
}
transformed parameters {
  matrix[units, K] own;
  real log_prior = 0;                             // of `own`, with the Jacobian from z
  {
    matrix[units, K] expected;
    vector[K] spread;
    vector[betas] a = exp(log_concentration) .* inv_logit(logit_mean);
    vector[betas] b = exp(log_concentration) .* inv_logit(-logit_mean);
    if (betas > 0) {                              // the mean and SD of a Beta variable's logit
      expected = append_col(rep_matrix((digamma(a) - digamma(b))', units), design * group);
      spread = append_row(sqrt(trigamma(a) + trigamma(b)), sigma);
    } else {
      expected = design * group;
      spread = paired ? tau : sigma;
    }

    matrix[units, K + rates] features;
    int known = 0;                                // columns of `features`
    for (stage in 1:stages) {
      int from = stage == 1 ? 1 : last[stage - 1] + 1;
      int to = last[stage];
      int width = to - from + 1;
      matrix[units, width] centre = expected[:, from:to];
      matrix[units, width] away = guess[:, from:to] - centre;
      if (known > 0) {
        for (k in 1:width) {
          away[:, k] += rows_dot_product(ridge[from + k - 1, :, 1:known], features[:, 1:known]);
        }
      }
      matrix[units, width] scale = rep_matrix(spread[from:to]', units);
      matrix[units, width] evidence = information[:, from:to] .* scale;
      matrix[units, width] root = inv_sqrt(fma(evidence, scale, 1));  // of the share of variance left

      if (paired) {                               // first the person, from all of their units
        matrix[units, width] precision = information[:, from:to] .* square(root);
        matrix[units, width] pull = precision .* away;
        matrix[people, width] all_precision = precision[own_unit[1]];
        matrix[people, width] all_pull = pull[own_unit[1]];
        for (n in 2:most) {
          all_precision = all_precision + diag_pre_multiply(has_unit[n], precision[own_unit[n]]);
          all_pull = all_pull + diag_pre_multiply(has_unit[n], pull[own_unit[n]]);
        }
        matrix[people, width] between = rep_matrix(sigma[from:to]', people);
        matrix[people, width] left = inv_sqrt(1 + all_precision .* square(between));
        matrix[people, width] normal_person = left .* (z_person[:, from:to] + left .* between .* all_pull);
        log_prior += sum(log(left)) - 0.5 * dot_self(to_vector(normal_person));
        matrix[people, width] effect = between .* normal_person;
        matrix[units, width] shared = effect[person];
        centre = centre + shared;
        away = away - shared;
      }

      matrix[units, width] normal_unit = root .* fma(root .* evidence, away, z[:, from:to]);
      matrix[units, width] value = fma(scale, normal_unit, centre);
      own[:, from:to] = value;
      log_prior += sum(log(root));
      if (to <= betas) {                          // Beta(a, b) rates, as a density of their logits
        log_prior += sum(value * a[from:to]) - sum(log1p_exp(value) * (a[from:to] + b[from:to]))
                     + units * sum(log(spread[from:to]) - lbeta(a[from:to], b[from:to]));
      } else {
        log_prior += -0.5 * dot_self(to_vector(normal_unit));
      }

      // Choices pin down products such as beta × w or beta × alpha, so log beta moves with these logs.
      if (stage < stages && to <= rates) {
        matrix[units, width] rate = inv_logit(value);
        features[:, known + 1:known + width] = log(edge + rate);
        features[:, known + width + 1:known + 2 * width] = log(edge + 1 - rate);
        known += 2 * width;
      } else if (stage < stages) {
        features[:, known + 1:known + width] = value;
        known += width;
      }
    }
    // Half-normal a and b; the Jacobian from (logit_mean, log_concentration) is a × b.
    log_prior += -0.5 * (dot_self(a) + dot_self(b)) / square(prior_shape) + sum(log(a .* b));
  }
}
model {
  to_vector(group) ~ normal(to_vector(prior_mean), to_vector(prior_sd));
  sigma ~ normal(0, prior_between);
  if (paired) {
    tau ~ normal(0, prior_between);
  }
  target += log_prior + rule_log_likelihood(own[unit], length, packed, library);
}
