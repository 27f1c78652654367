// The hierarchical model-free, model-based and hybrid learning models, told apart by the data.
// Each participant has `rates` Beta-distributed parameters (the paper's learning rates and lambda)
// and `normals` parameters that are normal on a log, logit or plain scale.
// A unit has one set of parameters: a participant, or a participant in one condition.
functions {
  #include likelihood.stan
  real fast_log_likelihood(matrix agent, array[] int length, int states, int options, int plans,
                           data array[] real packed);

  // Roughly what share of the true difference in value agents with these rates learn. In n visits a rate
  // alpha goes about alpha / (alpha + 2 / n) of the way. It sets coordinates only, so it needn't be exact.
  vector value_size(matrix rate, int variant, real trials, int states, int options) {
    int alpha2 = variant == 2 ? 1 : 2;
    vector[rows(rate)] v = rate[:, alpha2] ./ (rate[:, alpha2] + 4 * options / trials);
    if (variant == 2) {
      return v + 0.01;
    }
    vector[rows(rate)] q = (v + rate[:, 3] .* (1 - v)) .* rate[:, 1] ./ (rate[:, 1] + 4 * states / trials);
    return (variant == 1 ? q : q + rate[:, 4] .* (v - q)) + 0.01;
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
  array[words] real wide = to_array_1d(to_vector(packed) + 2^52);  // see load() in likelihood.hpp
  real mean_length = mean(to_vector(length));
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
  vector[people] log_value_size;
  real log_prior = 0;
  for (k in 1:K) {
    real a, b, expected, spread;
    if (k <= rates) {
      a = exp(log_concentration[k]) * inv_logit(logit_mean[k]);
      b = exp(log_concentration[k]) * inv_logit(-logit_mean[k]);
      expected = digamma(a) - digamma(b);         // mean and SD of a Beta variable's logit
      spread = sqrt(trigamma(a) + trigamma(b));
    } else {
      expected = mu[1, k - rates];
      spread = sigma[k - rates];
    }
    vector[people] centre = groups > 1 ? share * mu[:, k] : rep_vector(expected, people);
    // z is measured from where the group and the person's own trials together put the parameter.
    // That is the non-centred form where the trials say little, and the centred one where they say much.
    vector[people] away = guess[:, k] - centre;
    if (k == log_beta) {
      // Choices pin down beta times the size of the learnt values, so log beta is measured along that ridge.
      matrix[people, k - 1] rate = inv_logit(own[:, 1:k - 1]);
      log_value_size = log(value_size(rate, variant, mean_length, states, options));
      away += rows_dot_product(ridge, rate) - log_value_size;
    }
    vector[people] width = inv_sqrt(information[:, k] + inv_square(spread));
    vector[people] value = fma(width, fma(width, away .* information[:, k], z[:, k]), centre);
    own[:, k] = value;
    log_prior += sum(log(width));                 // the Jacobian from z
    if (k <= rates) {
      // Half-normal a and b; the Jacobian from (logit_mean, log_concentration) is a * b.
      log_prior += -0.5 * (square(a) + square(b)) / square(shape_prior_sd) + log(a) + log(b);
      // Beta(a, b) rates, as a density of their logits.
      log_prior += a * sum(value) - (a + b) * sum(log1p_exp(value)) - people * lbeta(a, b);
    } else {
      log_prior += normal_lpdf(value | centre, spread);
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
    target += fast_log_likelihood(agent[unit], length, states, options, variant > 1, wide);
  }
}
