import type { Table } from '@red/core';

/** True when a row's reference to a parent can change without opening a version. */
export function hasUntrackedReference({ columns, references }: Table): boolean {
  return columns.some(
    ({ name, tracked }) => !tracked && references.some((reference) => reference.columns.includes(name)),
  );
}
