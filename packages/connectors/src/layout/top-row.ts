/** A row near the top of a file or sheet. */
export interface TopRow {
  /** The row's position in a file, or its number in a sheet. */
  readonly start: number;
  readonly cells: readonly string[];
  /** The number of cells up to the last one that holds anything. */
  readonly width: number;
  readonly afterBlank: boolean;
  /** Set if the row has a broken quote. */
  readonly broken?: object | undefined;
}
