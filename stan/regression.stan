// Hierarchical logistic regression of stays (Feher da Silva, Yao & Hare, equation 8).
// All predictors are ±1, so a unit's pairs reduce to a few binomial cells.
// A unit is one participant in one condition.
data {
  int<lower=1> cells;
  int<lower=1> terms;
  int<lower=1, upper=terms> varying;          // the first `varying` terms differ between participants
  int<lower=1> units;
  int<lower=1, upper=units> people;           // fewer than units if conditions are paired
  int<lower=1> effects;                       // a mean for each condition, then any covariate slopes
  matrix[cells, terms] predictors;
  vector<lower=0>[units * cells] pairs;       // cell after cell
  vector<lower=0>[units * cells] stays;
  matrix[units, effects] design;
  array[units] int<lower=1, upper=people> person;
  matrix[people, effects] person_design;      // the average of a person's rows of `design`
  real<lower=0> prior_sd;
  // These two set the sampler's coordinates only. Any values give the same posterior.
  matrix[people, varying] guess;              // a rough estimate of each person's coefficients
  vector<lower=0>[varying] information;       // the typical precision of such an estimate
}
transformed data {
  int paired = people < units;
  matrix[terms, cells] by_cell = predictors';
  matrix[units, effects] within_person = design - person_design[person];
}
parameters {
  matrix[effects, terms] group;               // group means and covariate slopes
  vector<lower=0>[varying] sigma;             // SD between participants
  matrix[people, varying] z;                  // participants' coefficients, standardised as below
  vector<lower=0>[paired * varying] tau;      // SD of a participant's deviation in one condition
  matrix[units, paired * varying] deviation;  // that deviation, in SDs
}
model {
  matrix[units, varying] coefficient;
  for (k in 1:varying) {
    // own ~ normal(expected, sigma), sampled about where the prior and the person's data together put it.
    // That is the non-centred form when sigma is small and the centred one when it is large.
    vector[people] expected = person_design * group[:, k];
    real shrinkage = inv(1 + information[k] * square(sigma[k]));
    vector[people] standard = sqrt(shrinkage) * z[:, k]
                              + (shrinkage * information[k] * sigma[k]) * (guess[:, k] - expected);
    vector[people] own = expected + sigma[k] * standard;
    target += -0.5 * dot_self(standard) + 0.5 * people * log(shrinkage);  // with the Jacobian
    if (paired) {
      coefficient[:, k] = own[person] + within_person * group[:, k] + tau[k] * deviation[:, k];
    } else {
      coefficient[:, k] = own;
    }
  }
  to_vector(group) ~ normal(0, prior_sd);
  sigma ~ normal(0, prior_sd);
  tau ~ normal(0, prior_sd);
  to_vector(deviation) ~ std_normal();
  matrix[units, cells] by_unit = coefficient * by_cell[:varying];
  if (varying < terms) {
    by_unit += design * (group[:, varying + 1:] * by_cell[varying + 1:]);
  }
  // stays ~ binomial_logit(pairs, log_odds), written out because that takes half the exponentials.
  vector[units * cells] log_odds = to_vector(by_unit);
  target += dot_product(stays, log_odds) - dot_product(pairs, log1p_exp(log_odds));
}
