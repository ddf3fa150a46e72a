"""The entrant's side: joins a contest, signs forecasts, and checks their receipts."""
