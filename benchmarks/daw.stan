// The daw model under the hierarchical priors of hBayesDM's ts_par7, non-centred.
data {
  int people;
  int rows;
  array[people + 1] int bounds;
  array[rows, 4] int trials;  // choice1, state2, choice2, reward, each 0 or 1
}
parameters {
  vector[7] centre;
  vector<lower=0>[7] spread;
  matrix[7, people] z;
}
transformed parameters {
  matrix[7, people] own = rep_matrix(centre, people) + diag_pre_multiply(spread, z);
  own[1:4] = Phi_approx(own[1:4]);  // alpha1, alpha2, lam, w
  own[5:6] = exp(own[5:6]);  // beta1, beta2
  own[7] = 5 * Phi_approx(own[7]) ./ own[5];  // stick; the prior is on beta1 * stick
}
model {
  centre ~ std_normal();
  spread ~ normal(0, 0.2);
  to_vector(z) ~ std_normal();
  vector[rows] first;
  vector[rows] second;
  for (i in 1:people) {
    array[2] real q1 = rep_array(0.0, 2);
    array[2, 2] real q2 = rep_array(0.0, 2, 2);
    real planning = 0.4 * own[5, i] * own[4, i];
    real habit = own[5, i] * (1 - own[4, i]);
    real repeating = own[5, i] * own[7, i];
    int last = 0;
    int lead = 0;
    for (t in (bounds[i] + 1):bounds[i + 1]) {
      int a = trials[t, 1] + 1;
      int s = trials[t, 2] + 1;
      int b = trials[t, 3] + 1;
      real seen = q2[s, b];
      real error = trials[t, 4] - seen;
      first[t] = planning * ((lead > 0) - (lead < 0)) * (fmax(q2[a, 1], q2[a, 2]) - fmax(q2[3 - a, 1], q2[3 - a, 2]))
                 + habit * (q1[a] - q1[3 - a]) + repeating * ((last == a) - (last == 3 - a));
      second[t] = own[6, i] * (seen - q2[s, 3 - b]);
      q1[a] += own[1, i] * (seen - q1[a] + own[3, i] * error);
      q2[s, b] += own[2, i] * error;
      last = a;
      lead += a == s ? 1 : -1;
    }
  }
  1 ~ bernoulli_logit(first);
  1 ~ bernoulli_logit(second);
}
