import type { ChangeLog } from '@red/core/internal';

/** The fields by which Debezium's events and a mirror's changes are dated, ordered and marked as deletions. */
export const changeLog: ChangeLog = {
  dateColumn: 'red.time',
  sequenceColumn: 'red.sequence',
  deleted: { column: 'red.deleted', value: 'true' },
};
