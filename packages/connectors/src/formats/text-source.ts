import { Readable } from 'node:stream';
import { advise, remedy } from '@red/core/internal';
import { type CsvSource, csv } from '../csv/csv.js';
import { type CsvOptions, csvOptionsSchema } from '../csv/csv-options.js';
import { type FileInput, fileWithOptions } from '../files/file-input.js';
import { objectsOf } from '../files/objects-of.js';
import { type ContentFile, openContent } from '../files/open-content.js';
import { fixedWidth } from '../fixed-width/fixed-width.js';
import { type FixedWidthOptions, fixedWidthOptionsSchema } from '../fixed-width/fixed-width-options.js';

const fieldCountAdvice = advise`Set ${remedy.option('delimiter')} or ${remedy.option('skipLines')}, or ${remedy.option('widths')} for aligned text`;

/** Reads a `.txt` or `.dat` file as CSV or as fixed-width text: as its options say, or else as its first lines look. */
export function textSource(input: FileInput, options: CsvOptions & FixedWidthOptions = {}): CsvSource {
  const given = Object.fromEntries(Object.entries(options).filter(([, value]) => value !== undefined));
  if (Object.keys(given).some((name) => !(name in fixedWidthOptionsSchema.shape))) return csv(input, given);
  if (Object.keys(given).some((name) => !(name in csvOptionsSchema.shape))) return fixedWidth(input, given);

  const file = fileWithOptions('file', input, csvOptionsSchema, given);
  const source: CsvSource = {
    fileName: file.fileName,
    repeatable: file.repeatable,
    async open(signal, expected) {
      const { looksAligned } = await import('../fixed-width/looks-aligned.js');
      const { top, again } = file.repeatable ? { top: file, again: input } : readTwice(file);
      const content = openContent(top, signal);
      let isAligned: boolean;
      try {
        isAligned = looksAligned(await content.readMore(), file, expected);
      } catch (error) {
        if (again instanceof Readable) again.destroy();
        throw error;
      } finally {
        await content.close();
      }
      return (isAligned ? fixedWidth : csv)(again, { ...given, fileName: file.fileName }).open(
        signal,
        expected,
      );
    },
    [Symbol.asyncIterator]: () => objectsOf(source, 'INVALID_CSV', fieldCountAdvice),
  };
  return source;
}

/** For a stream: `again` repeats what was read of `top`, and then goes on. */
function readTwice(file: ContentFile): { top: ContentFile; again: Readable } {
  const stream = file.open();
  const iterator: AsyncIterator<Uint8Array | string> = stream[Symbol.asyncIterator]();
  const seen: Promise<IteratorResult<Uint8Array | string>>[] = [];
  const reading = (next: () => Promise<IteratorResult<Uint8Array | string>>): Readable =>
    new Readable({
      objectMode: true,
      highWaterMark: 1,
      read(): void {
        next().then(({ done, value }) => this.push(done ? null : value), this.destroy.bind(this));
      },
    });
  function remember(): Promise<IteratorResult<Uint8Array | string>> {
    const next = iterator.next();
    seen.push(next);
    return next;
  }
  const again = reading(() => seen.shift() ?? iterator.next()).once('close', () => stream.destroy());
  return { top: { ...file, open: () => reading(remember) }, again };
}
