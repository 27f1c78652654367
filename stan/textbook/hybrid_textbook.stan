// The hybrid as one writes it first: non-centred, in plain Stan, with the same priors as mfwm's own.
// Only the benchmark and the tests run it.
functions {
  #include likelihood.stan
}
data {
  int<lower=1> people, sequences, states, trials;
  int<lower=1, upper=2> options;
  real<lower=0.5, upper=1> common_probability;
  array[sequences] int person, length;
  array[trials] int state, choice, aim, visited, option, reward;
  vector[5 + options] prior_mean, prior_sd, prior_between;
}
transformed data {
  int K = 5 + options;
}
parameters {
  vector[K] mu;              // on the links' scales, in the order of likelihood.stan
  vector<lower=0>[K] sigma;
  matrix[people, K] z;
}
model {
  mu ~ normal(prior_mean, prior_sd);
  sigma ~ normal(0, prior_between);
  to_vector(z) ~ std_normal();
  matrix[people, K] agent = rep_matrix(mu', people) + diag_post_multiply(z, sigma);
  agent[:, 1:4] = inv_logit(agent[:, 1:4]);
  agent[:, 5] = exp(agent[:, 5]);
  if (options == 2) {
    agent[:, 7] = exp(agent[:, 7]);
  }
  target += plain_log_likelihood(agent[person], length, states, options, common_probability,
                                 state, choice, aim, visited, option, reward);
}
