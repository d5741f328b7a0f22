/** Values may be given as text, as in any source. */
export type Given<Values> = {
  readonly [Name in keyof Values]: Values[Name] | string | number | bigint | Date;
};
