// The hierarchy of every learning model. It knows no rule: the likelihood is in a compiled library (rule.hpp).
// Parameters are on their links' scales, and the rates come first. A unit has one set of them: a participant,
// or a participant in one condition or visit.
//
// The model is
//   own[unit] = design[unit] * group + sigma * normal[person] + tau * normal[unit],
// except that the paper's two models have Beta-distributed rates. The sampler's coordinates for `own` are z,
// which pieces.hpp explains. Any values of the data that set them give the same posterior.
functions {
  // The density of z: the units' priors about `centre`, their likelihoods and the Jacobian.
  real units_density(matrix z, matrix centre, vector spread, vector a, vector b, data array[] int unit,
                     data array[] int count, data array[] int pieces, data array[] int piece,
                     data array[] int length, data array[] int packed, data array[] int library);
  matrix units_parameters(matrix z, matrix centre, vector spread, vector a, vector b, array[] int unit,
                          array[] int count, array[] int pieces, array[] int piece, array[] int length,
                          array[] int packed, array[] int library, array[] real chance);

  // Where the population puts each unit. For a Beta variable it is the mean of the logit.
  matrix centres(data matrix design, matrix group, vector a, vector b, matrix effect, data array[] int person) {
    if (rows(a) > 0) {
      return append_col(rep_matrix((digamma(a) - digamma(b))', rows(design)), design * group);
    }
    return rows(effect) > 0 ? design * group + effect[person] : design * group;
  }

  vector spreads(vector sigma, vector tau, vector a, vector b) {
    return rows(tau) > 0 ? tau : append_row(sqrt(trigamma(a) + trigamma(b)), sigma);
  }
}
data {
  int<lower=1> units;
  int<lower=1, upper=units> people;               // fewer than units if conditions or visits are paired
  array[units] int<lower=1, upper=people> person;
  int<lower=1> K;                                 // parameters
  int<lower=0, upper=K> betas;                    // the first so many are Beta-distributed: all rates or none
  int<lower=1> effects;                           // a mean for each condition, then the covariates' effects
  matrix[units, effects] design;
  matrix[effects, K - betas] prior_mean;          // of `group`
  matrix<lower=0>[effects, K - betas] prior_sd;
  vector<lower=0>[K - betas] prior_between;       // of sigma and tau
  real<lower=0> prior_shape;                      // of each Beta's a and b

  // These set the coordinates of the group. With few people, its means are far more certain where the SDs are
  // small, and the SDs range over orders of magnitude.
  matrix[effects, K - betas] group_guess;
  vector<lower=0>[K - betas] noise;               // how well a unit's own trials tell each parameter, as an SD
  vector<lower=0>[K - betas] knee;                // an SD's coordinate is logarithmic above this
  vector<lower=0>[effects] of_person, of_unit;    // an effect's variance, if people or units vary by 1

  // These set the coordinates of people's effects, where a person has several units.
  matrix[units, K] guess;                         // where a unit's own trials put each parameter
  matrix<lower=0>[units, K] information;          // and how precisely
  int<lower=1> most;                              // units of one person
  array[most, people] int<lower=1, upper=units> own_unit;
  array[most] vector[people] has_unit;            // 0 where own_unit is padding

  // The library's data, as call.hpp describes it.
  int<lower=1> blocks, piece_words, sequences, words, letters;
  array[units] int unit;
  array[blocks] int count;
  array[piece_words] int pieces;
  array[sequences] int piece, length;
  array[words] int packed;
  array[letters] int library;                     // its path
}
transformed data {
  int paired = people < units;
}
parameters {
  vector[betas] logit_mean;                       // logit(a / (a + b))
  vector[betas] log_concentration;                // log(a + b)
  matrix[effects, K - betas] z_group;
  // The SDs between participants, and between one participant's units. Each may take either sign, which
  // only mirrors its z. The posterior is then smooth through zero, where a logarithm would have a long tail.
  vector[K - betas] z_sigma;
  vector[paired * K] tau;
  matrix[paired * people, K] z_person;
  matrix[units, K] z;
}
transformed parameters {
  vector[betas] a = exp(log_concentration) .* inv_logit(logit_mean);
  vector[betas] b = exp(log_concentration) .* inv_logit(-logit_mean);
  vector[K - betas] sigma = knee .* sinh(z_sigma ./ knee);
  matrix[effects, K - betas] group_error = inv_sqrt(
      inv_square(prior_sd) + inv(of_person * square(sigma)' + of_unit * square(paired ? hypot(noise, tau) : noise)'));
  matrix[effects, K - betas] group = group_guess + group_error .* z_group;
  matrix[paired * people, K] effect;              // each person's, measured from where their units put it
  real log_prior = 0;                             // of the effects, with the Jacobian from z_person
  if (paired) {
    matrix[units, K] precision = information ./ (1 + diag_post_multiply(information, square(tau)));
    matrix[units, K] pull = precision .* (guess - design * group);
    matrix[people, K] all_precision = precision[own_unit[1]];
    matrix[people, K] all_pull = pull[own_unit[1]];
    for (n in 2:most) {
      all_precision = all_precision + diag_pre_multiply(has_unit[n], precision[own_unit[n]]);
      all_pull = all_pull + diag_pre_multiply(has_unit[n], pull[own_unit[n]]);
    }
    matrix[people, K] left = inv_sqrt(1 + diag_post_multiply(all_precision, square(sigma)));
    matrix[people, K] normal_person = left .* (z_person + left .* diag_post_multiply(all_pull, sigma));
    log_prior = sum(log(left)) - 0.5 * dot_self(to_vector(normal_person));
    effect = diag_post_multiply(normal_person, sigma);
  }
}
model {
  vector[K] spread = spreads(sigma, tau, a, b);
  target += normal_lupdf(to_vector(group) | to_vector(prior_mean), to_vector(prior_sd))
            + normal_lupdf(sigma | 0, prior_between)
            + sum(log(group_error)) + sum(log(cosh(z_sigma ./ knee)));  // the Jacobian from z_group and z_sigma
  if (paired) {
    tau ~ normal(0, prior_between);
  }
  if (betas > 0) {
    // Half-normal a and b, the Jacobian a × b from (logit_mean, log_concentration), and the Betas' constants.
    target += -0.5 * (dot_self(a) + dot_self(b)) / square(prior_shape) + sum(log(a .* b))
              + units * sum(log(spread[1:betas]) - lbeta(a, b));
  }
  target += log_prior + units_density(z, centres(design, group, a, b, effect, person), spread, a, b,
                                      unit, count, pieces, piece, length, packed, library);
}
generated quantities {
  matrix[units, K] own = units_parameters(
      z, centres(design, group, a, b, effect, person), spreads(sigma, tau, a, b), a, b,
      unit, count, pieces, piece, length, packed, library, uniform_rng(zeros_vector(units), 1));
}
