/* The hybrid's log likelihood in plain Stan. Fits don't use it. The tests hold the generated kernel to it,
   and the benchmark measures against it.

   A row of `agent` holds one sequence's alpha1, alpha2, lambda, w, beta, stickiness and beta2.
   Trials run sequence after sequence. States, choices, aims and options count from 1. */
real plain_log_likelihood(matrix agent, array[] int length, int states, int options, real common_probability,
                          array[] int state, array[] int choice, array[] int aim, array[] int visited,
                          array[] int option, array[] int reward) {
  real total = 0;
  int t = 0;
  for (n in 1:size(length)) {
    real alpha1 = agent[n, 1];
    real alpha2 = agent[n, 2];
    real lambda = agent[n, 3];
    real w = agent[n, 4];
    array[states, 2] real Q = rep_array(0.5, states, 2);
    array[2, options] real V = rep_array(0.5, 2, options);
    for (step in 1:length[n]) {
      t += 1;
      real q = Q[state[t], choice[t]];
      real v = V[visited[t], option[t]];
      real cached = q - Q[state[t], 3 - choice[t]];
      real planned = (2 * common_probability - 1) * (max(V[aim[t]]) - max(V[3 - aim[t]]));
      int repeated = step == 1 ? 0 : aim[t] == aim[t - 1] ? 1 : -1;
      total += log_inv_logit(agent[n, 5] * (w * planned + (1 - w) * cached) + agent[n, 6] * repeated);
      if (options == 2) {
        total += log_inv_logit(agent[n, 7] * (v - V[visited[t], 3 - option[t]]));
      }
      Q[state[t], choice[t]] = q + alpha1 * (v - q) + alpha1 * lambda * (reward[t] - v);
      V[visited[t], option[t]] = v + alpha2 * (reward[t] - v);
    }
  }
  return total;
}
