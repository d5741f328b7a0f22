declare module 'saxen' {
  /** Its line counts from 0, within the text of the last `write`. */
  export type Context = () => { line: number };
  export type Attributes = Record<string, string>;

  export function decode(text: string): string;

  export class Parser {
    on(
      event: 'openTag',
      listener: (
        name: string,
        attributes: () => Attributes,
        decode: never,
        isEmpty: boolean,
        at: Context,
      ) => void,
    ): this;
    on(event: 'text' | 'attention', listener: (text: string, decode: never, at: Context) => void): this;
    on(event: 'cdata', listener: (text: string, at: Context) => void): this;
    on(event: 'closeTag', listener: (name: string) => void): this;
    on(event: 'error' | 'warn', listener: (error: Error, at: Context) => void): this;
    write(text: string): this;
    end(): Error | null;
  }
}
