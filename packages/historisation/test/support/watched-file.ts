import { deferred } from '../../../../test/support/deferred.js';
import { file } from './deliveries.js';

/** A CSV source that counts its readings and its parsed records, and awaits `atEnd` after its last batch. */
export function watchedFile(text, { atEnd = async () => {}, ...options } = {}) {
  const seen = { readings: 0, parsed: 0 };
  async function open(...given) {
    const extract = await file(typeof text === 'function' ? text(seen.readings) : text, options).open(
      ...given,
    );
    async function* batches() {
      seen.readings++;
      yield* extract.batches;
      await atEnd();
    }
    const { header, valueFormat, dialect, totalBytes } = extract;
    return {
      header,
      valueFormat,
      dialect,
      totalBytes,
      batches: batches(),
      fields(record) {
        seen.parsed++;
        return extract.fields(record);
      },
      checksum: () => extract.checksum(),
      close: () => extract.close(),
    };
  }
  return { seen, open, repeatable: true, fileName: options.fileName };
}

/** A source that keeps its load's transaction open from `reached` until `resume()`. */
export function pausedFile(text, options = {}) {
  const [reached, resumed] = [deferred(), deferred()];
  const atEnd = () => {
    reached.resolve();
    return resumed.promise;
  };
  return Object.assign(watchedFile(text, { ...options, atEnd }), {
    reached: reached.promise,
    resume: resumed.resolve,
  });
}
