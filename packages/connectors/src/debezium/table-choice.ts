import { foldName } from '@red/core/internal';
import type { Fields } from './exact-numbers.js';
import type { LogClock } from './log-clock.js';
import { Refusal } from './refusal.js';

/** What the readings of one stream share, so that its batches are judged as one file would be. */
export class StreamMemory {
  /** One for each server. Empty as long as no event is known, of this stream or of an earlier load. */
  readonly clocks = new Map<string, LogClock>();
  /** For each name in the option `table`, the one table that it stands for. */
  readonly tables = new Map<string | undefined, string>();
}

const joined = (...parts: unknown[]): string =>
  parts.filter((part) => part && typeof part === 'string').join('.');

export interface TableChoice {
  isChosen(source: Fields): boolean;
  /** For each table that has had an event, whether it is chosen. */
  readonly seen: ReadonlyMap<string, boolean>;
}

/** Finds the events that the option `table` chooses. It refuses to let one name stand for two tables. */
export function tableChoice(
  option: string | readonly string[] | undefined,
  { tables }: StreamMemory,
): TableChoice {
  const wanted = option === undefined ? [undefined] : [option].flat();
  const chosen = new Map<string, boolean>();

  function isChosen(fullName: string, topic: string): boolean {
    const index = wanted.findIndex(
      (name) =>
        name === undefined ||
        foldName(`.${fullName}`).endsWith(foldName(`.${name}`)) ||
        foldName(topic) === foldName(name),
    );
    if (index < 0) return false;
    const first = tables.get(wanted[index]) ?? fullName;
    tables.set(wanted[index], first);
    if (first === fullName) return true;
    throw new Refusal(
      'UNSUPPORTED_EVENT',
      `the events are of two tables, ${JSON.stringify(first.slice(0, 200))} and ${JSON.stringify(fullName.slice(0, 200))}`,
      'Choose one with the table option, which is --source-table in `red load`, or list both to merge them',
    );
  }

  return {
    seen: chosen,
    isChosen({ name, db, schema, table, collection }) {
      const fullName = joined(name, db, schema, table ?? collection);
      if (!chosen.has(fullName)) chosen.set(fullName, isChosen(fullName, joined(name, schema, table)));
      return chosen.get(fullName) as boolean;
    },
  };
}
