// Hierarchical regression of stays (logistic; Feher da Silva, Yao & Hare, equation 8) or of response times.
// A unit's trials that have the same predictors reduce to one cell. A unit is a participant, or one
// participant's condition or visit.
//
//   coefficients[unit] = design[unit] * group + effects[person] + deviation[unit]
//   effects ~ multi_normal(0, SDs sigma and a correlation matrix),  deviation ~ normal(0, tau)
//
// textbook/regression_textbook.stan says this directly. Here it is sampled in coordinates in which the
// posterior is close to a standard normal.
functions {
  // Both are in regression_units.hpp. The density covers the likelihood, and the effects and deviations' priors.
  real units_density(matrix z, matrix z_within, matrix group, matrix factor, vector tau, real precision,
                     data matrix design, data matrix predictors, data matrix counts, data matrix totals,
                     data matrix score, data matrix information, array[] int rounds, int normal);
  matrix units_coefficients(matrix z, matrix z_within, matrix group, matrix factor, vector tau,
                            matrix design, matrix predictors, matrix counts, matrix totals,
                            matrix score, matrix information, array[] int rounds);
}
data {
  int<lower=1> cells;
  int<lower=1, upper=24> terms;
  int<lower=1, upper=terms> varying;       // the first `varying` terms differ between participants
  int<lower=0, upper=1> correlated;
  int<lower=0, upper=1> normal;            // response times, and not stays
  int<lower=1> effects;                    // each condition's mean and slopes
  // Units come in rounds: everyone's first, then the second of those who have one, and so on.
  // People with more units come first in every round.
  int<lower=1> most_units;
  array[most_units] int<lower=1> rounds;   // how many units each holds
  matrix[sum(rounds), effects] design;
  int<lower=0, upper=1> shared;            // if not, each unit has its own predictors: cell after cell
  matrix[cells * (shared ? 1 : sum(rounds)), terms] predictors;
  matrix<lower=0>[sum(rounds), cells] counts;
  matrix[sum(rounds), cells] totals;       // of stays, or of seconds
  real<lower=0> sum_of_squares;            // of all response times
  real<lower=0> prior_sd;
  real<lower=0> lkj_shape;

  // The rest only sets the coordinates (see regression_coordinates.py). Any values give the same posterior.
  matrix[sum(rounds), varying] score;                // a unit's log likelihood is near score b - b'Hb / 2
  matrix[sum(rounds), varying * terms] information;  // H, row after row
  vector<lower=0>[varying] noise;                    // the typical error of one unit's estimate
  matrix[effects, terms] group_guess;
  matrix[effects, effects] rotation;                 // to effects whose errors are about independent
  matrix[effects * terms, effects * terms] root;     // of those errors' covariance
  // Their variance, relative to that, is steady + by_sigma * sigma² + by_tau * tau².
  matrix<lower=0>[effects, terms] steady, by_sigma, by_tau;
}
transformed data {
  int paired = most_units > 1;
  real observations = sum(counts);
}
parameters {
  vector[effects * terms] z_group;
  // An SD is |noise * sinh(raw)|. That is smooth through zero, where its logarithm would have a long tail.
  // A change of its sign mirrors the correlations and the effects, whose priors are symmetric.
  vector[varying] raw_sigma;
  vector[paired * varying] raw_tau;
  cholesky_factor_corr[correlated ? varying : 1] correlation_factor;
  vector<lower=0>[normal] residual_sd;
  matrix[rounds[1], varying] z;
  matrix[paired * sum(rounds), varying] z_within;
}
transformed parameters {
  vector[varying] sigma = noise .* sinh(raw_sigma);
  vector[paired * varying] tau = head(noise, paired * varying) .* sinh(raw_tau);
  matrix[varying, varying] factor
      = correlated ? diag_pre_multiply(sigma, correlation_factor) : diag_matrix(sigma);
  matrix[effects, terms] variance
      = steady + diag_post_multiply(by_sigma, append_row(square(sigma), zeros_vector(terms - varying)));
  if (paired) {
    variance += diag_post_multiply(by_tau, append_row(square(tau), zeros_vector(terms - varying)));
  }
  matrix[effects, terms] group
      = group_guess + rotation * (sqrt(variance) .* to_matrix(root * z_group, effects, terms));
}
model {
  real precision = normal ? inv_square(residual_sd[1]) : 1;
  target += 0.5 * sum(log(variance)) + sum(log(cosh(raw_sigma))) + sum(log(cosh(raw_tau)));  // Jacobians
  to_vector(group) ~ normal(0, prior_sd);
  sigma ~ normal(0, prior_sd);
  tau ~ normal(0, prior_sd);
  correlation_factor ~ lkj_corr_cholesky(lkj_shape);
  residual_sd ~ normal(0, prior_sd);
  target += units_density(z, z_within, group, factor, tau, precision,
                          design, predictors, counts, totals, score, information, rounds, normal);
  target += 0.5 * (observations * log(precision) - precision * sum_of_squares);  // 0 for stays
}
generated quantities {
  matrix[sum(rounds), varying] own = units_coefficients(
      z, z_within, group, factor, tau, design, predictors, counts, totals, score, information, rounds);
}
