import { millisecondsOfTimestamp, timestampOfMilliseconds } from '@red/core/internal';

/** Takes and gives stored text, such as `2026-03-01 09:30:00.25+00`, which has no trailing zeros. */
export function nextMicrosecond(timestamp: string): string {
  const microsecond = Number(timestamp.slice(20, -3).padEnd(6, '0')) + 1;
  if (microsecond === 1_000_000) return timestampOfMilliseconds(millisecondsOfTimestamp(timestamp) + 1);
  return `${timestamp.slice(0, 19)}.${String(microsecond).padStart(6, '0').replace(/0+$/, '')}+00`;
}
