// The hierarchical model-free, model-based and hybrid learning models, told apart by the data.
// Each participant has `rates` Beta-distributed parameters (the paper's learning rates and lambda)
// and `normals` parameters that are normal on a log, logit or plain scale.
// A unit has one set of parameters: a participant, or a participant in one condition.
functions {
  #include likelihood.stan
  real fast_log_likelihood(matrix agent, array[] int length, int states, int options, array[] int packed);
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
  matrix[people, groups] share;                   // each person's share of units in each group
  // These three set the sampler's coordinates only, from a pilot run. Any values give the same posterior.
  matrix[people, rates + normals] guess;          // where a person's own trials put each parameter
  matrix<lower=0>[people, rates + normals] information;  // and how precisely
  matrix[people, rates + normals - options] ridge;       // how the guess of log beta moves with the others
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
  int K = rates + normals;
  int log_beta = K - options + 1;                 // its column; beta2 follows if there is one
}
parameters {
  vector[rates] logit_mean;                       // logit(a / (a + b))
  vector[rates] log_concentration;                // log(a + b)
  matrix[groups, normals] mu;                     // group means
  vector<lower=0>[normals] sigma;                 // SD between participants
  matrix[people, K] z;                            // participants' parameters, standardised as below
  vector<lower=0>[paired * normals] tau;          // SD of a participant's deviation in one condition
  matrix[units, paired * normals] deviation;      // that deviation, in SDs
}
transformed parameters {
  // Parameters on their unbounded scale, in the order of the agent's in mfwm/agents/learners.py.
  matrix[people, K] own;
  real log_prior = 0;
  for (k in 1:K) {
    real a, b, spread;
    vector[people] expected;
    if (k <= rates) {
      a = exp(log_concentration[k]) * inv_logit(logit_mean[k]);
      b = exp(log_concentration[k]) * inv_logit(-logit_mean[k]);
      expected = rep_vector(digamma(a) - digamma(b), people);  // mean and SD of a Beta variable's logit
      spread = sqrt(trigamma(a) + trigamma(b));
    } else {
      expected = share * mu[:, k - rates];
      spread = sigma[k - rates];
    }
    // z is measured from where the group and the person's own trials together put the parameter.
    // That is the non-centred form where the trials say little, and the centred one where they say much.
    vector[people] away = k == log_beta ? guess[:, k] + rows_dot_product(ridge, own[:, 1:k - 1]) - expected
                                        : guess[:, k] - expected;
    vector[people] width = inv_sqrt(1 + information[:, k] * square(spread));
    vector[people] standard = width .* (z[:, k] + width .* away .* (information[:, k] * spread));
    own[:, k] = expected + spread * standard;
    log_prior += sum(log(width));                 // the Jacobian from z to `standard`
    if (k <= rates) {
      // Half-normal a and b; the Jacobian from (logit_mean, log_concentration) is a * b.
      log_prior += -0.5 * (square(a) + square(b)) / square(shape_prior_sd) + log(a) + log(b);
      // Beta(a, b) rates as a density of their logits, and the Jacobian from `standard`.
      log_prior += a * sum(own[:, k]) - (a + b) * sum(log1p_exp(own[:, k])) + people * (log(spread) - lbeta(a, b));
    } else {
      log_prior += -0.5 * dot_self(standard);
    }
  }
  // Each unit's, if conditions are paired; otherwise units are people.
  matrix[units, paired * K] within;
  if (paired) {
    within = (own - share * mu)[person] + mu[group] + diag_post_multiply(deviation, tau);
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

  matrix[units, K] raw = paired ? within : own;
  matrix[units, 7] agent = rep_matrix(0, units, 7);
  vector[units] beta = exp(raw[:, log_beta]);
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
    agent[:, 7] = exp(raw[:, K]);
  }
  if (trials > 0) {
    target += plain_log_likelihood(agent[unit], length, states, options, variant > 1,
                                   state, choice, aim, repeated, visited, option, reward);
  } else {
    target += fast_log_likelihood(agent[unit], length, states, options, packed);
  }
}
