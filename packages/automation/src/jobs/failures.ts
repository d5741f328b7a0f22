import { type ErrorCode, RedError } from '@red/core';
import { isError, isTransient, sqlStateOf } from '@red/core/internal';
import type { Failure } from './job-outcome.js';

/** A failure as the job log stores it. Only RED's own errors keep their message: any other could quote a row. */
export function storableFailure(error: unknown): Failure {
  if (error instanceof RedError) {
    const { code, message, remedies } = error;
    const { checks } = error.details;
    return {
      code,
      message,
      ...(remedies.length > 0 && { remedies }),
      ...(Array.isArray(checks) && { checks }),
    };
  }
  const type = isError(error) ? error.constructor.name : typeof error;
  return { code: 'APPLICATION_ERROR', message: `The job failed with ${type}.` };
}

/** A failure as the caller gets it, including the message that their own code threw. */
export function describeFailure(error: unknown): Failure {
  const failure = storableFailure(error);
  const own = error instanceof RedError ? error.cause : error;
  if (!isError(own) || failure.code === 'CANCELLED' || failure.message.includes(own.message)) return failure;
  return { ...failure, message: `${failure.message} (${own.message})` };
}

const warehouseCodes: readonly ErrorCode[] = [
  'APPLY_NEEDED',
  'CANCELLED',
  'CHANGE_BLOCKED',
  'DATABASE_CLOSED',
  'DEFINITION_OUTDATED',
  // Only its release has failed. The file itself is still to be tried.
  'DELIVERY_CHANGED',
  'ERASURE_SECRET_MISSING',
  'FORMAT_TOO_NEW',
  'INCOMPATIBLE_CHANGE',
  'PERMISSION_DENIED',
  'TEMPORARY_FILE_FAILED',
  'UNKNOWN_CODE_CATEGORY',
];

/** True if any other file would fail in the same way, so that this one must not be set aside. */
export function isNotTheFilesFault(error: unknown): boolean {
  if (!(error instanceof RedError) || isTransient(error) || warehouseCodes.includes(error.code)) return true;
  // SQLSTATE classes 22, 23 and 54 mean that the data is at fault.
  return error.code === 'DATABASE_ERROR' && !/^(?:22|23|54)/.test(sqlStateOf(error) ?? '');
}
