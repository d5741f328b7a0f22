import type { ValueType } from '@red/core';

/** A column of an exported file. */
export interface FileColumn {
  readonly name: string;
  readonly type: ValueType;
  /** Its position among the fields of a line. */
  readonly field: number;
}

/** How a file differs from the stored values or their types. */
interface WriteNotes {
  readonly guarded?: number;
  readonly asText?: readonly string[];
}

/** Writes one file format from lines of encoded fields. */
export interface RowWriter {
  add(lines: readonly string[]): void;
  /** Writes the rest. `onRows` is told of rows that could not be written before all were known. */
  finish(onRows: (count: number) => Promise<void>): Promise<WriteNotes>;
  close?(): void;
}
