import { MAIN_COLOUR, PALE } from "./colours";

/** These follow styles/theme.css. */
export interface Theme {
  paper: string;
  ink: string;
  softInk: string;
  rule: string;
  faintRule: string;
  pale: string;
  /** From least to most. */
  ramp: string[];
  hasControls: boolean;
  /** Of the usual height of a plot. */
  heightShare: number;
}

export const LIGHT: Theme = {
  paper: "#ffffff",
  ink: "#17202e",
  softInk: "#5a6577",
  rule: "#c9cfd9",
  faintRule: "#e9ecf1",
  pale: PALE,
  ramp: ["#eef4fb", "#8db9e6", MAIN_COLOUR, "#12356b"],
  hasControls: true,
  heightShare: 1,
};

/** For saved charts. */
export const STILL: Theme = { ...LIGHT, hasControls: false };

/** A chart that misses the end of a sheet leaves a gap of its own height. */
export const PRINTED: Theme = { ...STILL, heightShare: 0.75 };

export const DARK: Theme = {
  paper: "#181d26",
  ink: "#e8ecf2",
  softInk: "#a0aabb",
  rule: "#465062",
  faintRule: "#29303d",
  pale: "#566173",
  ramp: ["#1e2735", "#27508a", "#4f94e0", "#cfe5fc"],
  hasControls: true,
  heightShare: 1,
};
