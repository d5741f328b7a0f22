// The three rules of the time model, day by day, with every statement written out. Days are small numbers.

export const keys = ['k1', 'k2', 'k3'];
export const domains = ['north', 'south'];
export const lastDay = 7;

/**
 * A row has a `value` and a `note`. A partial record or edit lists in `names` those that it states. One that `creates`
 * is a whole row of an earlier definition, which has no note.
 */
export const columns = ['value', 'note'];

function disagree(left, right) {
  if (left.value === 'deleted' || right.value === 'deleted') return left.value !== right.value;
  const named = ({ names = columns }) => names;
  return named(left).some((column) => named(right).includes(column) && left[column] !== right[column]);
}

/** Which of a key's records in one delivery are rejected: all or none. */
function isRejected(records, kind) {
  if (records.some((record) => record.value === 'bad')) return true;
  return records.some((left, index) =>
    records.slice(index + 1).some((right) => {
      if (kind !== 'validity')
        return left.day === right.day && left.sequence === right.sequence && disagree(left, right);
      const equal = left.from === right.from && left.to === right.to && !disagree(left, right);
      return !equal && left.from < right.to && right.from < left.to;
    }),
  );
}

function statementsOf(step, kind, key) {
  if (step.type === 'correct' || step.type === 'edit') {
    if (step.key !== key) return [];
    const bounded = step.to !== Infinity;
    const to = bounded || kind !== 'events' ? step.to : step.from + 1;
    // Under their own validity, rows rank by the day of their delivery, which for this one is today.
    const date = kind === 'validity' ? 1000 : step.from;
    const { from, value, note, names, creates } = step;
    return [
      {
        from,
        to,
        date,
        sequence: -1,
        correction: bounded || step.type === 'edit',
        value,
        note,
        names,
        creates,
      },
    ];
  }

  const records = step.records.filter((record) => record.key === key);
  // A replay is a delivery of the original's kind that speaks only of the keys that it has.
  if (isRejected(records, kind) || (step.type === 'replay' && records.length === 0)) return [];
  const extent = (date) => ({ from: date, to: kind === 'events' ? date + 1 : Infinity });
  const highest = Math.max(...records.map(({ sequence }) => sequence ?? -1));
  const own = records
    .filter(({ sequence }) => step.mode === 'delta' || (sequence ?? -1) === highest)
    .map(({ day = step.day, sequence, from, to, value, note, names, creates }) => ({
      ...(kind === 'validity' ? { from, to } : extent(day)),
      date: day,
      sequence: step.mode === 'delta' ? (sequence ?? -1) : -1,
      value,
      note,
      names,
      creates,
    }));
  if (step.mode === 'delta') return own;
  const scope = kind === 'validity' ? { from: -Infinity, to: Infinity } : extent(step.day);
  return [{ ...scope, date: step.day, sequence: -1, value: 'deleted' }, ...own];
}

/**
 * `log` lists committed steps in order; a reversal names its `target` step. `known` is how many of them count. A step's
 * `arrival` counts up as deliveries first come, whether they load then or not. Without one, it arrived with its commit.
 */
export function rowOn(log, known, kind, domain, key, day) {
  return rowFrom(knownStatements(log, known, kind, domain, key), day);
}

function knownStatements(log, known, kind, domain, key) {
  const committed = log.slice(0, known);
  const reversed = new Set(committed.map(({ target }) => target));
  return committed
    .filter((step) => step.type !== 'reverse' && step.domain === domain && !step.purged)
    .filter((step) => !reversed.has(step))
    .flatMap((step) =>
      statementsOf(step, kind, key).map((each) => ({ ...each, arrival: step.arrival ?? 0 })),
    );
}

function rowFrom(statements, day) {
  const covering = statements.filter(({ from, to }) => from <= day && day < to);
  // The sort is stable, so among equals the last committed stays last.
  const delivered = covering
    .filter(({ correction }) => !correction)
    .sort(
      (left, right) =>
        left.date - right.date || left.sequence - right.sequence || left.arrival - right.arrival,
    );
  const bestFirst = [...delivered, ...covering.filter(({ correction }) => correction)].reverse();
  const whole = bestFirst.find(({ value, names }) => value === 'deleted' || !names);
  const above = whole ? bestFirst.slice(0, bestFirst.indexOf(whole)) : bestFirst;
  const base = whole?.value === 'deleted' ? undefined : whole;
  if (!base && !above.some(({ creates }) => creates)) return undefined;
  const bestFor = (column) => {
    const best = above.find(({ names }) => names.includes(column)) ?? base;
    return best ? best[column] : null;
  };
  return { value: bestFor('value'), note: bestFor('note') };
}

/** The timeline with equal neighbours merged. The last day stands for all later ones. */
export function timelineOf(log, known, kind, domain, key) {
  const statements = knownStatements(log, known, kind, domain, key);
  const slices = [];
  for (let day = 0; day <= lastDay + 1; day++) {
    const row = rowFrom(statements, day);
    const to = day > lastDay ? Infinity : day + 1;
    const last = slices.at(-1);
    if (!row) continue;
    if (last?.to === day && !disagree(last, row)) last.to = to;
    else slices.push({ from: day, to, ...row });
  }
  return slices;
}
