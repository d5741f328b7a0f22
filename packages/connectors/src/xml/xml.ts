import type { TextSource } from '@red/core';
import { type FileInput, fileWithOptions } from '../files/file-input.js';
import { filePartOf } from '../files/file-part.js';
import { objectsOfWhole } from '../files/objects-of.js';
import { type XmlOptions, xmlOptionsSchema } from './xml-options.js';

/** A record of an XML file. A value is text, null, or an object or array of those. */
export type XmlRow = Record<string, unknown>;

/**
 * Reads the records of an XML file as a stream. Nothing is opened until it is read.
 *
 * @example await historise(db, customer, xml('customers.xml', { path: 'export/customer' }));
 */
export function xml(input: FileInput, options: XmlOptions = {}): TextSource & AsyncIterable<XmlRow> {
  const given = fileWithOptions('xml', input, xmlOptionsSchema, options);
  // The schema leaves UTF-8 unset, but here it overrules what the document declares.
  const file = { ...given, encoding: options.encoding && (given.encoding ?? 'utf-8') };
  const source: TextSource & AsyncIterable<XmlRow> = {
    fileName: file.fileName,
    filePart: filePartOf(file),
    // The header and the shapes of the values are complete only at the end of the file.
    repeatable: false,
    async open(signal, expected) {
      // Only programs that read XML load its library.
      const { xmlExtract } = await import('./xml-extract.js');
      return xmlExtract(file, signal, expected);
    },
    [Symbol.asyncIterator]: () => objectsOfWhole(source, 'INVALID_XML'),
  };
  return source;
}
