import { limits } from '@red/core/internal';
import { z } from 'zod';

/** Where the table is in a CSV file or a sheet. */
export interface LayoutOptions {
  /** The number of lines above the header. Unset, the header is looked for. */
  readonly skipLines?: number | undefined;
  /** The names of the columns, for a file that has no header. */
  readonly header?: readonly string[] | undefined;
  /** The number of rows at the end that are not records. Unset, a last row that looks like totals is an error. */
  readonly footerRows?: number | undefined;
}

export const layoutOptionsShape = {
  skipLines: z.int().min(0).optional(),
  header: z.array(z.string().min(1)).min(1).max(limits.columns).optional(),
  footerRows: z.int().min(0).max(1000).optional(),
};
