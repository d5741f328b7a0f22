import type { StepRange } from './row-links.js';

/** An entry that began or ended a row. Keys are as `textOf` gives them. */
export interface KeyEvent {
  readonly key: string;
  readonly step: number;
  readonly begins: boolean;
  readonly transaction: string;
  /** Set if an update changed the row's key: the key that it had before, or got. */
  readonly otherKey: string | null;
}

/** A key that a person has or had. `ranges` says when, if it has also been another row's. */
export interface PersonKey {
  readonly key: string;
  readonly ranges: readonly StepRange[] | undefined;
}

/** One row's time under one key. */
interface Life {
  readonly key: string;
  readonly began?: KeyEvent;
  ended?: KeyEvent;
}

/** `events` are in their order, with the end of one row before the beginning of the next. */
export function livesByKey(events: readonly KeyEvent[]): Map<string, Life[]> {
  const byKey = new Map<string, Life[]>();
  for (const event of events) {
    const { key, begins } = event;
    const lives = byKey.get(key) ?? [];
    byKey.set(key, lives);
    const last = lives.at(-1);
    if (last && !last.ended) {
      if (!begins) last.ended = event;
    } else lives.push(begins ? { key, began: event } : { key, ended: event });
  }
  return byKey;
}

/**
 * The keys of the person who has `key`, or had it when their row was deleted. A row that went on under another key is
 * the person with that key. A row that is deleted and inserted again stays the same person.
 */
export function keysOfPerson(byKey: ReadonlyMap<string, readonly Life[]>, key: string): PersonKey[] {
  const livesOf = (each: string | null | undefined): readonly Life[] => (each && byKey.get(each)) || [];
  const last = livesOf(key).at(-1);
  const own = new Set(last && !last.ended?.otherKey ? [last] : []);
  for (const life of own) {
    const { began } = life;
    if (began?.otherKey) {
      const source = livesOf(began.otherKey).find(({ ended }) => ended?.step === began.step);
      if (source) own.add(source);
      continue;
    }
    const earlier = livesOf(life.key)[livesOf(life.key).indexOf(life) - 1];
    const end = earlier?.ended;
    if (!earlier || !end) continue;
    if (!end.otherKey && life.key === key) own.add(earlier);
    // An undo takes a change of key back by a delete and an insert.
    const moved = livesOf(end.otherKey).find((each) => each.began?.step === end.step);
    if (moved?.ended && !moved.ended.otherKey && moved.ended.transaction === began?.transaction)
      own.add(moved);
  }

  return [...new Set([key, ...[...own].map((life) => life.key)])].map((each) => {
    const lives = livesOf(each);
    const startOf = (index: number): number =>
      index === 0 ? 0 : (lives[index]?.began?.step ?? lives[index]?.ended?.step ?? Number.POSITIVE_INFINITY);
    const ranges = lives.flatMap((life, index) =>
      own.has(life) ? { from: startOf(index), until: startOf(index + 1) } : [],
    );
    return { key: each, ranges: ranges.length < lives.length ? ranges : undefined };
  });
}
