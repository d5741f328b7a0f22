import { RedError, type TextSource } from '@red/core';
import { checkInput } from '@red/core/internal';
import { type FileInput, inputFile } from '../files/file-input.js';
import { filePartOf } from '../files/file-part.js';
import { objectsOfWhole } from '../files/objects-of.js';
import { entryStem } from './entry-stem.js';
import type { ZipFile } from './zip-extract.js';
import { type ZipOptions, zipOptionsSchema } from './zip-options.js';

/** What `zip` gives. Pass it to a load, or iterate it to get an object for each record. */
export type ZipSource = TextSource & AsyncIterable<Record<string, unknown>>;

/** An entry of a zip archive that may hold a table. */
export interface ZipEntry {
  /** Its path in the archive, such as `feed/stops.txt`. */
  readonly path: string;
  /** Its name without the folder and the ending, such as `stops`. */
  readonly name: string;
  readonly source: ZipSource;
}

function zipFile(reader: string, input: FileInput, options: ZipOptions): ZipFile {
  const { fileName } = checkInput(zipOptionsSchema, options, `The options of ${reader}()`);
  return { input: inputFile(input, fileName), options };
}

/**
 * Reads one entry of a zip archive as a stream, in the format that its name says. Nothing is opened until it is read.
 *
 * @example await historise(db, stop, zip('gtfs.zip', { entry: 'stops.txt' }));
 */
export function zip(input: FileInput, options: ZipOptions = {}): ZipSource {
  const file = zipFile('zip', input, options);
  const source: ZipSource = {
    fileName: file.input.fileName,
    filePart: filePartOf(options),
    // A load unpacks the entry once, and so has checked its checksum before its transaction.
    repeatable: false,
    async open(signal, expected) {
      // Only programs that read archives load the library.
      const { zipExtract } = await import('./zip-extract.js');
      return zipExtract(file, signal, expected);
    },
    [Symbol.asyncIterator]: () => objectsOfWhole(source, 'INVALID_ZIP'),
  };
  return source;
}

/**
 * Lists the entries of a zip archive that may hold tables, each with its source. `historiseAll` loads several in one transaction.
 *
 * @example const names = (await zipEntries('gtfs.zip')).map(({ name }) => name);
 */
export async function zipEntries(
  input: FileInput,
  options: Omit<ZipOptions, 'entry'> = {},
): Promise<ZipEntry[]> {
  const file = zipFile('zipEntries', input, options);
  if (!file.input.repeatable)
    throw new RedError(
      'INVALID_OPTIONS',
      'zipEntries() takes a path or a Buffer, because a stream can be read only once.',
    );
  const { listEntries } = await import('./zip-extract.js');
  return (await listEntries(file)).map((path) => ({
    path,
    name: entryStem(path),
    source: zip(input, { ...options, entry: path }),
  }));
}
