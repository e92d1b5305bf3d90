// Turns what page_data.c wrote of one store into objects that the page can use.

function readSearch(data) {
  const trials = data.trials.map(
    ([number, state, worker, eligible, front, parameters, metrics, more = {}]) =>
      ({ number, state, worker, eligible, front, parameters, metrics, ...more }),
  );
  const byNumber = new Map(trials.map((trial) => [trial.number, trial]));
  const attempts = data.attempts.map(([number, state, worker, start, end]) =>
    ({ trial: byNumber.get(number), state, worker, start, end }));
  for (const { trial, end } of attempts) trial.end = end;
  const metrics = data.metrics.map((name, i) => ({ name, of: (trial) => trial.metrics[i] }));
  const objectives = data.objectives.map((objective) => {
    const { of } = metrics.find((metric) => metric.name === objective.name);
    const compare = (a, b) => (objective.maximize ? of(b) - of(a) : of(a) - of(b));
    return { ...objective, of, compare, best: byNumber.get(objective.best) };
  });
  // A choice comes as the text that it is written with, so that 1.0 stays apart from 1.
  const parameters = data.parameters.map((parameter, i) => {
    const places = new Map((parameter.values ?? []).map((value, place) => [value, place]));
    const of = (trial) => trial.parameters[i];
    return { ...parameter, of, order: (trial) => places.get(of(trial)) ?? of(trial) };
  });
  const attributeNames = new Set(trials.flatMap((trial) => Object.keys(trial.attributes ?? {})));
  const attributeOf = (name) => (trial) =>
    Object.hasOwn(trial.attributes ?? {}, name) ? trial.attributes[name] : null;
  const search = {
    ...data,
    trials,
    byNumber,
    attempts,
    objectives,
    parameters,
    otherMetrics: metrics.filter(({ name }) => !objectives.some((o) => o.name === name)),
    attributes: [...attributeNames].map((name) => ({ name, of: attributeOf(name) })),
    sampled: trials.length < data.trialCount,
    complete: trials.filter((trial) => trial.state === "complete"),
    eligible: trials.filter((trial) => trial.eligible),
    front: trials.filter((trial) => trial.front).sort(objectives[0].compare),
    workers: [...new Set(attempts.map((attempt) => attempt.worker))].sort((a, b) => a - b),
  };
  for (const trial of trials) trial.search = search;
  return search;
}

function describeDuration(seconds) {
  const unit = timeUnit(seconds);
  return `${formatValue(seconds / unit.size, 2)} ${unit.name}`;
}

const field = (name, key = name) => ({ name, of: (trial) => trial[key] ?? null });
