// The hierarchical model-free, model-based and hybrid learning models, told apart by the data.
// Each participant has `rates` Beta-distributed parameters (the paper's learning rates and lambda)
// and `normals` parameters that are normal on a log, logit or plain scale.
// A unit has one set of parameters: a participant, or a participant in one condition.
functions {
  #include likelihood.stan
  real fast_log_likelihood(matrix agent, array[] int length, int states, int options, array[] int packed);

  // The logits of Beta(a, b) variables, from z-scores: their mean is digamma(a) - digamma(b)
  // and their variance trigamma(a) + trigamma(b).
  vector logit_rates(vector z, real a, real b) {
    return digamma(a) - digamma(b) + sqrt(trigamma(a) + trigamma(b)) * z;
  }
}
data {
  int<lower=1, upper=3> variant;                  // model-free, model-based, hybrid
  int<lower=0, upper=16> states;                  // initial states; 0 for the model-based variant
  int<lower=1, upper=2> options;                  // in each final state
  real<lower=0.5, upper=1> common_probability;
  int<lower=1> units;
  int<lower=1, upper=units> people;               // fewer than units if conditions are paired
  int<lower=1> groups;
  array[units] int<lower=1, upper=groups> group;
  array[units] int<lower=1, upper=people> person;
  int<lower=0> rates;
  int<lower=1> normals;
  real<lower=0> shape_prior_sd;                   // of each Beta's a and b
  vector[normals] mean_prior_mean;
  vector<lower=0>[normals] mean_prior_sd;
  vector<lower=0>[normals] sd_prior_sd;
  vector<lower=0>[normals] information;           // sets the sampler's coordinates only, with `guess`
  vector[normals] guess;
  int<lower=1> sequences;                         // longest first; learning starts afresh in each
  array[sequences] int<lower=1, upper=units> unit;
  array[sequences] int<lower=1> length;
  int<lower=0> words;
  array[words] int packed;                        // the trials, for likelihood.hpp
  int<lower=0> trials;                            // if not 0, likelihood.stan is used instead, on these:
  array[trials] int state, choice, aim, repeated, visited, option, reward;
}
transformed data {
  int paired = people < units;
}
parameters {
  vector[rates] logit_mean;                       // logit(a / (a + b))
  vector[rates] log_concentration;                // log(a + b)
  matrix[units, rates] rate_z;
  matrix[groups, normals] mu;                     // group means
  vector<lower=0>[normals] sigma;                 // SD between participants
  matrix[people, normals] z;
  vector<lower=0>[paired * normals] tau;          // SD of a participant's deviation in one condition
  matrix[units, paired * normals] deviation;
}
transformed parameters {
  // Each unit's parameters on the unbounded scale, rates first.
  matrix[units, rates + normals] raw;
  real log_prior = 0;
  for (k in 1:rates) {
    real a = exp(log_concentration[k]) * inv_logit(logit_mean[k]);
    real b = exp(log_concentration[k]) * inv_logit(-logit_mean[k]);
    vector[units] x = logit_rates(rate_z[:, k], a, b);
    raw[:, k] = x;
    // Half-normal a and b; the Jacobian from (logit_mean, log_concentration) is a * b.
    log_prior += -0.5 * (square(a) + square(b)) / square(shape_prior_sd) + log(a) + log(b);
    // Beta(a, b) rates as a density of their logits, and the Jacobian from the z-scores.
    log_prior += a * sum(x) - (a + b) * sum(log1p_exp(x))
                 + units * (0.5 * log(trigamma(a) + trigamma(b)) - lbeta(a, b));
  }
  for (k in 1:normals) {
    // normal(mu, sigma), in coordinates between the centred and the non-centred, as in regression.stan.
    real shrinkage = inv(1 + information[k] * square(sigma[k]));
    vector[people] standard = sqrt(shrinkage) * z[:, k]
                              + shrinkage * information[k] * sigma[k] * (guess[k] - mean(mu[:, k]));
    log_prior += -0.5 * dot_self(standard) + 0.5 * people * log(shrinkage);
    if (paired) {
      raw[:, rates + k] = mu[group, k] + sigma[k] * standard[person] + tau[k] * deviation[:, k];
    } else {
      raw[:, rates + k] = mu[group, k] + sigma[k] * standard;
    }
  }
}
model {
  target += log_prior;
  for (g in 1:groups) {
    mu[g] ~ normal(mean_prior_mean, mean_prior_sd);
  }
  sigma ~ normal(0, sd_prior_sd);
  if (paired) {
    tau ~ normal(0, sd_prior_sd);
    to_vector(deviation) ~ std_normal();
  }

  // The columns of `raw` are in the order of the agent's parameters in mfwm/agents/learners.py.
  matrix[units, 7] agent = rep_matrix(0, units, 7);
  vector[units] beta = exp(raw[:, rates + normals - (options == 2)]);
  real reach = 2 * common_probability - 1;        // turns the final states' advantage into the choices'
  if (variant == 2) {
    agent[:, 2] = inv_logit(raw[:, 1]);
    agent[:, 5] = reach * beta;
  } else {
    agent[:, 1:3] = inv_logit(raw[:, 1:3]);
    if (variant == 1) {
      agent[:, 4] = beta;
    } else {
      vector[units] planning = beta .* inv_logit(raw[:, 4]);
      agent[:, 4] = beta - planning;
      agent[:, 5] = reach * planning;
      agent[:, 6] = beta .* raw[:, 5];
    }
  }
  if (options == 2) {
    agent[:, 7] = exp(raw[:, rates + normals]);
  }
  if (trials > 0) {
    target += plain_log_likelihood(agent[unit], length, states, options, variant > 1,
                                   state, choice, aim, repeated, visited, option, reward);
  } else {
    target += fast_log_likelihood(agent[unit], length, states, options, packed);
  }
}
