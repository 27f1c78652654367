// The regression as brms writes it: correlated effects, non-centred, and one Bernoulli term a pair.
// Only the benchmark runs it.
data {
  int<lower=1> pairs, terms, people, conditions;
  matrix[pairs, terms] predictors;
  array[pairs] int<lower=0, upper=1> stay;
  array[pairs] int<lower=1, upper=people> person;
  array[people] int<lower=1, upper=conditions> condition;
  real<lower=0> prior_sd, lkj_shape;
}
parameters {
  matrix[conditions, terms] group;  // group means
  vector<lower=0>[terms] sigma;     // SD between participants
  cholesky_factor_corr[terms] correlation_factor;
  matrix[people, terms] z;
}
model {
  matrix[people, terms] own = group[condition] + z * diag_pre_multiply(sigma, correlation_factor)';
  to_vector(group) ~ normal(0, prior_sd);
  sigma ~ normal(0, prior_sd);
  correlation_factor ~ lkj_corr_cholesky(lkj_shape);
  to_vector(z) ~ std_normal();
  stay ~ bernoulli_logit(rows_dot_product(predictors, own[person]));
}
