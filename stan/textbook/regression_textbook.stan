// The regression as one writes it first: centred, one Bernoulli term a pair. Only the benchmark runs it.
data {
  int<lower=1> pairs, terms, people, conditions;
  matrix[pairs, terms] predictors;
  array[pairs] int<lower=0, upper=1> stay;
  array[pairs] int<lower=1, upper=people> person;
  array[people] int<lower=1, upper=conditions> condition;
  real<lower=0> prior_sd;
}
parameters {
  matrix[conditions, terms] group;  // group means
  vector<lower=0>[terms] sigma;     // SD between participants
  matrix[people, terms] own;        // participants' coefficients
}
model {
  to_vector(group) ~ normal(0, prior_sd);
  sigma ~ normal(0, prior_sd);
  for (k in 1:terms) {
    own[:, k] ~ normal(group[condition, k], sigma[k]);
  }
  stay ~ bernoulli_logit(rows_dot_product(predictors, own[person]));
}
