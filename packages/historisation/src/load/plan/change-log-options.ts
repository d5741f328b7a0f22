import type { Source } from '@red/core';
import { type ChangeLog, invalidOptions } from '@red/core/internal';
import type { LoadOptions } from './load-options.js';

export function changeLogOf(source: Source): ChangeLog | undefined {
  return typeof source === 'object' && source !== null && 'changeLog' in source
    ? source.changeLog
    : undefined;
}

/** The caller's options with those that a change log implies. The caller may repeat those, but not change them. */
export function withChangeLogOptions(options: LoadOptions, changeLog: ChangeLog): LoadOptions {
  const { dateColumn, sequenceColumn, deleted } = changeLog;
  const implied = { mode: 'delta', partial: true, dateColumn, sequenceColumn } as const;
  const differing: string[] = (['mode', 'partial', 'dateColumn', 'sequenceColumn'] as const).filter(
    (name) => options[name] !== undefined && options[name] !== implied[name],
  );
  const marker = options.deleted;
  if (marker && (marker.column !== deleted.column || String(marker.value) !== deleted.value))
    differing.push('deleted');
  if (differing.length === 0) return { ...options, ...implied, deleted };
  throw invalidOptions(
    'The source is a change log, which is loaded as a partial delta and dates, orders and deletes its own events. ' +
      `Leave out ${differing.map((name) => `"${name}"`).join(' and ')}`,
  );
}
