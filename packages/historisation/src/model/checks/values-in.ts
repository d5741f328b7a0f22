import { nullField } from '@red/core/internal';
import type { RowLayout } from '../table/row-layout.js';
import type { ValueOfRow } from './gains.js';

/** Gives what a row has in some columns, as one text that is the same for equal values. With a NULL it gives nothing. */
export function valuesIn(layout: RowLayout, positions: readonly number[]): ValueOfRow {
  return (row) => {
    const fields = row.split('\t');
    return positions.some((at) => fields[at] === nullField) ? undefined : layout.keyOf(fields, positions);
  };
}
