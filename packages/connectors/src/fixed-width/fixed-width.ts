import { advise, remedy } from '@red/core/internal';
import type { CsvSource } from '../csv/csv.js';
import { type FileInput, fileWithOptions } from '../files/file-input.js';
import { objectsOf } from '../files/objects-of.js';
import { type FixedWidthOptions, fixedWidthOptionsSchema } from './fixed-width-options.js';

const misfitAdvice = advise`The line does not fit the columns. Declare them with ${remedy.option('widths')} or ${remedy.option('positions')}`;

/**
 * Reads text whose columns are aligned with spaces, as a stream. Nothing is opened until it is read.
 *
 * @example await historise(db, station, fixedWidth('stations.txt', { positions: { id: [1, 11], name: [42, 71] } }));
 */
export function fixedWidth(input: FileInput, options: FixedWidthOptions = {}): CsvSource {
  const file = fileWithOptions('fixedWidth', input, fixedWidthOptionsSchema, options);
  const source: CsvSource = {
    fileName: file.fileName,
    repeatable: file.repeatable,
    async open(signal, expected) {
      // Only programs that read such text load the library for the widths of characters.
      const { fixedWidthExtract } = await import('./fixed-width-extract.js');
      return fixedWidthExtract(file, signal, expected);
    },
    [Symbol.asyncIterator]: () => objectsOf(source, 'INVALID_FIXED_WIDTH', misfitAdvice),
  };
  return source;
}
