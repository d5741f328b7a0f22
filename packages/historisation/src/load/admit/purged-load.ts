import type { RunInfo } from '@red/registry';

/**
 * Takes the loads of one content, and finds the purged one that bars that content from being loaded automatically. The
 * bar ends when somebody loads it by hand. `ownDate` is the business date in the file's name, if it has one.
 */
export function purgedLoadAmong(loads: readonly RunInfo[], ownDate: string | undefined): RunInfo | undefined {
  const done = loads.filter(({ status }) => status === 'done');
  return loads.find(({ purgedBy, businessDate }) => {
    if (purgedBy === undefined || done.some(({ id }) => id > purgedBy)) return false;
    // Where another load of the same content was kept, the purge was about the date, and not about the content.
    return done.length === 0 || ownDate === undefined || businessDate === ownDate;
  });
}
