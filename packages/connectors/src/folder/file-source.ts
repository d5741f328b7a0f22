import { advise, checkInput } from '@red/core/internal';
import { fileError } from '../files/file-error.js';
import { type FileInput, inputFile } from '../files/file-input.js';
import { endingOf, type FileSource, formatOf, formats } from '../formats/formats.js';
import { zip } from '../zip/zip.js';
import { type ZipOptions, zipOptionsSchema } from '../zip/zip-options.js';

/** The options of `file`: those of all formats. An option that the file's format lacks is refused. */
export interface AnyFileOptions extends Omit<ZipOptions, 'inputFormat'> {
  /** The format, in place of the one that the ending says. For a `.zip` file it is that of the entry. */
  readonly inputFormat?: ZipOptions['inputFormat'] | 'zip';
}

/** The names of `AnyFileOptions`. */
export const fileOptionNames: readonly string[] = Object.keys(zipOptionsSchema.shape);

export function hasKnownEnding(name: string): boolean {
  return endingOf(name) === 'zip' || formatOf(name) !== undefined;
}

/**
 * Reads a file in the format that the ending of its name says.
 *
 * @example await historise(db, customer, file(process.argv[2]));
 */
export function file(input: FileInput, options: AnyFileOptions = {}): FileSource {
  const { inputFormat, ...others } = options ?? {};
  const { fileName } = inputFile(input, others.fileName);
  if (inputFormat === 'zip') return zip(input, others);
  if (others.entry !== undefined || endingOf(fileName ?? '') === 'zip')
    return zip(input, { ...others, inputFormat });

  checkInput(zipOptionsSchema.pick({ inputFormat: true }), { inputFormat }, 'The options of file()');
  const format = formatOf(fileName ?? '', inputFormat);
  if (format) return format.read(input, others);
  const problem = `its name does not end in ${formats.map(({ endings }) => `.${endings[0]}`).join(', ')} or .zip`;
  const advice = advise`Save it in one of these formats, or ${{ kind: 'reader' }}`;
  throw fileError('UNKNOWN_FORMAT', { fileName }, problem, advice);
}
