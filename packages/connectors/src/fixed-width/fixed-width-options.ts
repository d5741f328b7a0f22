import { limits } from '@red/core/internal';
import { z } from 'zod';
import { type TextFileOptions, textFileOptionsShape } from '../files/file-options.js';
import { type LayoutOptions, layoutOptionsShape } from '../layout/layout-options.js';

/** The options of `fixedWidth`. Without `widths`, `positions` or `spaceSeparated`, the columns are looked for. */
export interface FixedWidthOptions extends TextFileOptions, Omit<LayoutOptions, 'headerRows'> {
  /** The width of each column, with the spaces after it. The names come from the header line, or from `header`. */
  readonly widths?: readonly number[] | undefined;
  /** Each column's first and last position, from 1, such as `{ id: [1, 11] }`. The file then needs no header line. */
  readonly positions?: Readonly<Record<string, readonly [first: number, last: number]>> | undefined;
  /** With `true`, any run of spaces and tabs separates two values, wherever they are on the line. */
  readonly spaceSeparated?: boolean | undefined;
  /** What a position counts: characters, bytes of UTF-8, or columns on a display, where `東` takes two. */
  readonly widthUnit?: 'characters' | 'bytes' | 'display' | undefined;
}

const position = z.int().min(1).max(limits.recordBytes);

export const fixedWidthOptionsSchema = z
  .strictObject({
    ...textFileOptionsShape,
    ...z.object(layoutOptionsShape).omit({ headerRows: true }).shape,
    widths: z.array(position).min(1).max(limits.columns).optional(),
    positions: z
      .record(
        z.string().min(1),
        z.tuple([position, position]).refine(([first, last]) => first <= last, 'expected [first, last]'),
      )
      .refine(
        (all) => Object.keys(all).length > 0 && Object.keys(all).length <= limits.columns,
        `expected 1 to ${limits.columns} columns`,
      )
      .optional(),
    spaceSeparated: z.boolean().optional(),
    widthUnit: z.enum(['characters', 'bytes', 'display']).optional(),
  })
  .superRefine(({ widths, positions, spaceSeparated, header, widthUnit, encoding }, context) => {
    const refuse = (name: string, message: string): void =>
      context.addIssue({ code: 'custom', path: [name], message });
    if (positions && (widths || header)) refuse('positions', 'expected no widths and no header beside them');
    if (spaceSeparated && (widths || positions))
      refuse('spaceSeparated', 'expected no widths and no positions beside it');
    if (widths && header && widths.length !== header.length)
      refuse('widths', 'expected one for each name of the header');
    if (widthUnit === 'bytes' && encoding)
      refuse(
        'widthUnit',
        "expected 'characters', or 'display' for an encoding such as Shift JIS; only UTF-8 is counted in bytes",
      );
  });
