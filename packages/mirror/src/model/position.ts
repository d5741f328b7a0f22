/** A place in the source's WAL, with eight digits in each half, so that positions compare as text. */
export type Position = string;

/** From Postgres's text, such as `0/16B3748`. */
export function positionOf(lsn: string): Position {
  return lsn
    .split('/')
    .map((half) => half.toUpperCase().padStart(8, '0'))
    .join('/');
}

/** A time is a number of microseconds since 1970, which a double holds exactly until the year 2255. */
export function timeText(time: number): string {
  const microseconds = time % 1000;
  const upToMilliseconds = new Date((time - microseconds) / 1000).toISOString().slice(0, -1);
  return `${upToMilliseconds}${String(microseconds).padStart(3, '0')}Z`;
}
