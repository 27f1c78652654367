// The paper's model-free model as one writes it first: centred, in plain Stan. Only the benchmark runs it.
// With `trials` = 0 it borrows the fast likelihood. The sampler then takes the same steps in less time,
// which tells how many steps this form needs without the half hour's wait.
functions {
  #include likelihood.stan
  real fast_log_likelihood(matrix agent, array[] int length, int states, int options, int plans,
                           data array[] real packed);
}
data {                                // as in learning.stan
  int<lower=1> states, units, sequences;
  real<lower=0> shape_prior_sd;
  array[sequences] int unit, length;
  int<lower=0> words, trials;
  array[words] int packed;
  array[trials] int state, choice, aim, repeated, visited, option, reward;
}
transformed data {
  array[words] real wide = to_array_1d(to_vector(packed) + 2^52);  // see load() in likelihood.hpp
}
parameters {
  vector<lower=0>[3] a, b;            // Beta shapes of alpha1, alpha2 and lambda
  real mu;                            // mean of log beta
  real<lower=0> sigma;                // and its SD
  matrix<lower=0, upper=1>[units, 3] rate;
  vector<lower=0>[units] beta;
}
model {
  a ~ normal(0, shape_prior_sd);
  b ~ normal(0, shape_prior_sd);
  mu ~ normal(0, shape_prior_sd);
  sigma ~ normal(0, shape_prior_sd);
  for (k in 1:3) {
    rate[:, k] ~ beta(a[k], b[k]);
  }
  beta ~ lognormal(mu, sigma);
  matrix[sequences, 7] agent = append_col(append_col(rate, beta), rep_matrix(0, units, 3))[unit];
  if (trials > 0) {
    target += plain_log_likelihood(agent, length, states, 1, 0, state, choice, aim, repeated, visited, option, reward);
  } else {
    target += fast_log_likelihood(agent, length, states, 1, 0, wide);
  }
}
