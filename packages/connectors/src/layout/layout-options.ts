import { limits } from '@red/core/internal';
import { z } from 'zod';

/** Where the table is in a CSV file or a sheet. */
export interface LayoutOptions {
  /** The number of lines above the header. Unset, the header is looked for. */
  readonly skipLines?: number | undefined;
  /** The names of the columns, for a file that has no header. */
  readonly header?: readonly string[] | undefined;
  /** The number of rows that the header has. Their names are joined, as in `Votes first`. */
  readonly headerRows?: number | undefined;
  /** With `'number'`, a second column called `name` becomes `name 2`. Unset, a repeated name is an error. */
  readonly repeatedNames?: 'number' | undefined;
  /** The number of rows at the end that are not records. */
  readonly footerRows?: number | undefined;
  /** What to do with rows in or below the table that look like notes or totals. Unset, they are an error. */
  readonly notesAndTotals?: 'skip' | 'keep' | undefined;
}

export const maxFooterRows = 1000;

export const layoutOptionsShape = {
  skipLines: z.int().min(0).optional(),
  header: z.array(z.string().min(1)).min(1).max(limits.columns).optional(),
  headerRows: z.int().min(1).max(10).optional(),
  repeatedNames: z.literal('number').optional(),
  footerRows: z.int().min(0).max(maxFooterRows).optional(),
  notesAndTotals: z.enum(['skip', 'keep']).optional(),
};
