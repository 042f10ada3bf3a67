"""Skill: the scores, and the scoreboard of published forecasts."""
