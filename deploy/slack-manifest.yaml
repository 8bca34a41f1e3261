# Paste this into "Create New App > From a manifest" in Slack's app settings.
display_information:
  name: Sluice
  description: Takes AKS node pools through their upgrades, and puts every temporary change back.
  background_color: "#0b5a56"
features:
  bot_user:
    display_name: Sluice
    always_online: false
  app_home:
    home_tab_enabled: true
    # Exports and reports arrive here. The bot reads no messages.
    messages_tab_enabled: true
    messages_tab_read_only_enabled: true
  slash_commands:
    - command: /sluice # If you rename it, set slack.command to match.
      description: Forecast, approve and follow AKS upgrades
      usage_hint: check | upgrade | status | audit | help
      should_escape: true
oauth_config:
  scopes:
    bot:
      - chat:write
      - commands
      - files:write
      - im:write
      - usergroups:read
      - users:read
settings:
  socket_mode_enabled: true
  interactivity:
    is_enabled: true
  event_subscriptions:
    bot_events: [app_home_opened]
  org_deploy_enabled: false
  token_rotation_enabled: false
