// The compiler does not look for misspelt names in an argument whose type it infers. These types make it do so.

/** Accepts a literal name only if it is among `Known`. A name of type `string` is checked at run time. */
export type KnownName<Given extends string, Known> = string extends Given
  ? Given
  : Given extends Known
    ? Given
    : Known;

/** Intersected with `Given`, it refuses each property that is not among `Known`. */
export type WithKnownKeys<Given, Known> = string extends keyof Given
  ? unknown
  : { readonly [Key in Exclude<keyof Given, Known>]: never };

/** The same for each object in a record, such as the columns of a table. */
export type EachWithKnownSettings<Given, Settings> = {
  readonly [Name in keyof Given]: Given[Name] extends object
    ? WithKnownKeys<Given[Name], keyof Settings>
    : unknown;
};
