// The key under which a row's line or a cell keeps its element. It is a symbol, so a copy has it and JSON does not.

export const ELEMENT = Symbol("element");
