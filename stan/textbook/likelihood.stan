/* The learning models' log likelihood in plain Stan. Read this one: likelihood.hpp computes the same
   number faster, and the tests hold the two together.

   A row of `agent` holds one sequence's alpha1, alpha2 and lambda; the weights in the first choice's logit
   of the model-free advantage, the final states' advantage and the previous choice; and beta2.
   Trials run sequence after sequence. States, choices and options count from 1. */
real plain_log_likelihood(matrix agent, array[] int length, int states, int options, int plans,
                          array[] int state, array[] int choice, array[] int aim, array[] int repeated,
                          array[] int visited, array[] int option, array[] int reward) {
  real total = 0;
  int t = 0;
  for (n in 1:size(length)) {
    real alpha1 = agent[n, 1];
    real alpha2 = agent[n, 2];
    real lambda = agent[n, 3];
    array[states, 2] real Q = rep_array(0.5, states, 2);  // no states: no model-free part
    array[2, options] real V = rep_array(0.5, 2, options);
    for (step in 1:length[n]) {
      t += 1;
      real v = V[visited[t], option[t]];
      real x = 0;  // log odds of the choice that was made
      if (states > 0) {
        real q = Q[state[t], choice[t]];
        x += agent[n, 4] * (q - Q[state[t], 3 - choice[t]]);
        Q[state[t], choice[t]] = q + alpha1 * (v - q) + alpha1 * lambda * (reward[t] - v);
      }
      if (plans) {
        // `aim` is where the choice commonly leads; `repeated` is 1, -1, or 0 on the first trial.
        x += agent[n, 5] * (max(V[aim[t]]) - max(V[3 - aim[t]])) + agent[n, 6] * repeated[t];
      }
      total += log_inv_logit(x);
      if (options == 2) {
        total += log_inv_logit(agent[n, 7] * (v - V[visited[t], 3 - option[t]]));
      }
      V[visited[t], option[t]] = v + alpha2 * (reward[t] - v);
    }
  }
  return total;
}
