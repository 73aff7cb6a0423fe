"""All that acting needs. It knows no settings, task or agent."""
